"""Starting server processes, and making sure that none of them, nor any descendant, outlives us."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from types import TracebackType
from typing import TYPE_CHECKING, Self

from mcp_audit.model import Launch

if TYPE_CHECKING:
    import psutil

Process = subprocess.Popen[bytes]

# Long enough for `docker run -i` to pass the end of input on to its container.
_GRACE_SECONDS = 0.5
# Outlives us just long enough to end the process groups on its last line, should we be killed outright.
_REAPER = 'while read -r line; do groups=$line; done; [ -z "$groups" ] || kill -9 $groups'
_CMD_SPECIAL = re.compile(r'([()\][%!^"`<>&|;, *?])')


class Processes:
    """The processes of one run. Each carries a mark in its environment, which its orphans inherit."""

    def __init__(self) -> None:
        self._mark = f"MCP_AUDIT_RUN_{os.urandom(6).hex().upper()}"
        self._running: dict[Process, str] = {}
        self._started = 0
        self._reaper: Process | None = None
        _raise_open_file_limit()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        with _interrupts_held():
            self.stop(list(self._running))
            if self._reaper:
                self._reaper.communicate()

    def start(self, launch: Launch) -> Process:
        self._started += 1
        label = str(self._started)
        with _interrupts_held():
            process = _spawn(launch, {**launch.env, self._mark: label})
            self._running[process] = label
            self._tell_reaper()
        return process

    def stop(self, processes: Collection[Process]) -> None:
        if not processes:
            return
        family = self._family(processes)
        for process in processes:
            _close_input(process)
        _signal(processes, family, forcibly=False)
        deadline = time.monotonic() + _GRACE_SECONDS
        while _any_alive(processes, family) and time.monotonic() < deadline:
            time.sleep(0.002)
        _signal(processes, family, forcibly=True)
        for process in processes:
            process.wait()
            self._running.pop(process, None)
        self._tell_reaper()

    def _tell_reaper(self) -> None:
        if sys.platform != "win32":
            with suppress(OSError, ValueError):
                self._reaper = self._reaper or subprocess.Popen(
                    ["/bin/sh", "-c", _REAPER],
                    0,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    start_new_session=True,
                )
                assert self._reaper.stdin is not None
                self._reaper.stdin.write(" ".join(f"-{each.pid}" for each in list(self._running)).encode() + b"\n")

    def competing_for_cpu(self) -> int:
        """How many of the servers' processes could run right now."""
        import psutil

        running = 0
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                running += process.status() == psutil.STATUS_RUNNING
        return running

    def _family(self, processes: Collection[Process]) -> list["psutil.Process"]:
        """Their descendants, including those that left the process group or lost their parent."""
        import psutil

        labels = {self._running[process] for process in processes if process in self._running}
        own = {process.pid for process in processes}
        related, others, since = set(own), [], psutil.Process().create_time()
        for pid in set(psutil.pids()) - own:
            with suppress(psutil.Error, OSError):
                if (other := psutil.Process(pid)).create_time() >= since:
                    others.append((other, other.ppid()))
                    related |= {pid} if other.environ().get(self._mark) in labels else set()
        while children := {other.pid for other, parent in others if parent in related} - related:
            related |= children
        return [other for other, _ in others if other.pid in related]


def _spawn(launch: Launch, env: dict[str, str]) -> Process:
    pipe = subprocess.PIPE
    if sys.platform == "win32":
        from asyncio.windows_utils import Popen  # its pipes work with the event loop

        search = next((value for name, value in env.items() if name.upper() == "PATH"), None)
        program = shutil.which(launch.command, path=search) or shutil.which(launch.cwd / launch.command)
        line = windows_command_line(str(program or launch.command), launch.args)
        flags = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
        return Popen(line, stdin=pipe, stdout=pipe, stderr=pipe, env=env, cwd=launch.cwd, creationflags=flags)
    argv = [launch.command, *launch.args]
    return subprocess.Popen(
        argv, 0, stdin=pipe, stdout=pipe, stderr=pipe, env=env, cwd=launch.cwd, start_new_session=True
    )


def windows_command_line(program: str, args: Sequence[str]) -> str:
    """A shim such as `npx.cmd` runs in cmd.exe, which reads its arguments twice."""
    if not program.lower().endswith((".cmd", ".bat")):
        return subprocess.list2cmdline([program, *args])

    def escaped(text: str) -> str:
        return _CMD_SPECIAL.sub(r"^\1", text)

    quoted = ('"' + re.sub(r'(\\*)("|\Z)', lambda m: m[1] * 2 + (m[2] and '\\"'), arg) + '"' for arg in args)
    return f'cmd.exe /d /s /c "{" ".join([escaped(program), *(escaped(escaped(arg)) for arg in quoted)])}"'


def _close_input(process: Process) -> None:
    if process.stdin:
        with suppress(OSError):
            process.stdin.close()


def _signal(processes: Collection[Process], family: list["psutil.Process"], forcibly: bool) -> None:
    import psutil

    for process in processes:
        with suppress(OSError):
            if sys.platform == "win32":
                if forcibly:  # Windows has no gentler signal: the end of input is the request to stop
                    process.kill()
            else:
                os.killpg(process.pid, signal.SIGKILL if forcibly else signal.SIGTERM)
    for member in family:
        with suppress(psutil.Error):
            if forcibly:
                member.kill()
            elif sys.platform != "win32":
                member.terminate()


def _any_alive(processes: Collection[Process], family: list["psutil.Process"]) -> bool:
    import psutil

    if any(process.poll() is None for process in processes):
        return True
    for member in family:
        with suppress(psutil.Error):
            if member.status() != psutil.STATUS_ZOMBIE:
                return True
    return False


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """An interrupt in the middle of starting or stopping would strand a process."""
    caught: list[int] = []
    handlers = {number: signal.signal(number, lambda number, _: caught.append(number)) for number in STOP_SIGNALS}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for number in caught[:1]:
            signal.raise_signal(number)


STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


def _raise_open_file_limit() -> None:
    """Each server takes three descriptors, and macOS allows 256 by default."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = 4096 if hard == resource.RLIM_INFINITY else min(hard, 4096)
        if soft != resource.RLIM_INFINITY and soft < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
