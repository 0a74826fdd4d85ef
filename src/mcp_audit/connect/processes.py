"""Starting server processes, and making sure that none of them, nor any descendant, outlives us."""

import os
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from types import TracebackType
from typing import Self

from mcp_audit.model import Launch

Process = subprocess.Popen[bytes]

# Long enough for `docker run -i` to pass the end of input on to its container.
_GRACE_SECONDS = 0.5
# Should we be killed outright, it ends the process groups on its last line, and then runs its arguments.
_REAPER = 'while read -r line; do groups=$line; done; [ -z "$groups" ] || { kill -9 $groups; exec "$@"; }'
_STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
_CMD_SPECIAL = re.compile(r'([()\][%!^"`<>&|;, *?])')


class Processes:
    """The processes of one run. Each carries a mark in its environment, which its orphans inherit."""

    def __init__(self) -> None:
        self._mark = f"MCP_AUDIT_RUN_{os.urandom(6).hex().upper()}"
        self._running: dict[Process, str] = {}
        self._started = 0
        self._reaper: Process | None = None
        self._telling = threading.Lock()  # the proxy stops servers on worker threads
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
        from mcp_audit.connect import family  # psutil is slow to import, and the servers start first

        pids, labels = [each.pid for each in processes], {self._running.get(each, "") for each in processes}
        members = family.descendants(pids, self._mark, labels)
        for process in processes:
            _close_input(process)
        _signal_groups(processes, forcibly=False)
        family.end(members, forcibly=False)
        deadline = time.monotonic() + _GRACE_SECONDS
        while time.monotonic() < deadline and (_any_running(processes) or family.any_alive(members)):
            time.sleep(0.002)
        # A server may start another process on its way out.
        members += family.descendants(pids, self._mark, labels)
        _signal_groups(processes, forcibly=True)
        family.end(members, forcibly=True)
        for process in processes:
            process.wait()
            self._running.pop(process, None)
        self._tell_reaper()

    def _tell_reaper(self) -> None:
        if sys.platform != "win32":
            sweep = [sys.executable, "-P", "-m", "mcp_audit.connect.family", self._mark]
            with self._telling, suppress(OSError, ValueError):
                self._reaper = self._reaper or subprocess.Popen(
                    ["/bin/sh", "-c", _REAPER, "reaper", *sweep],
                    0,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    start_new_session=True,
                )
                assert self._reaper.stdin is not None
                self._reaper.stdin.write(" ".join(f"-{each.pid}" for each in list(self._running)).encode() + b"\n")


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


def _signal_groups(processes: Collection[Process], forcibly: bool) -> None:
    for process in processes:
        with suppress(OSError):
            if sys.platform == "win32":
                if forcibly:  # Windows has no gentler signal: the end of input is the request to stop
                    process.kill()
            else:
                os.killpg(process.pid, signal.SIGKILL if forcibly else signal.SIGTERM)


def _any_running(processes: Collection[Process]) -> bool:
    return any(process.poll() is None for process in processes)


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """An interrupt in the middle of starting or stopping would strand a process."""
    caught: list[int] = []
    handlers = {number: signal.signal(number, lambda number, _: caught.append(number)) for number in _STOP_SIGNALS}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for number in caught[:1]:
            signal.raise_signal(number)


def _raise_open_file_limit() -> None:
    """Each server takes three descriptors, and macOS allows 256 by default."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = 4096 if hard == resource.RLIM_INFINITY else min(hard, 4096)
        if soft != resource.RLIM_INFINITY and soft < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
