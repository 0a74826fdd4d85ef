"""A server process as a transport."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from subprocess import TimeoutExpired

from mcp_audit.connect.lines import LineReader, LineWriter
from mcp_audit.connect.link import ServerError, Streams
from mcp_audit.connect.processes import Process, Processes
from mcp_audit.model import Launch, Transport

_STDERR_BYTES = 32_768
_POLL_SECONDS = 0.25


class _Tail(asyncio.Protocol):
    """Drains stderr, so that a flood never blocks the server, and keeps its end."""

    def __init__(self) -> None:
        self._data = b""
        self._is_cut = False

    def data_received(self, data: bytes) -> None:
        self._is_cut |= len(self._data) + len(data) > _STDERR_BYTES
        self._data = (self._data + data)[-_STDERR_BYTES:]

    def text(self) -> str:
        # A secret cut in half could no longer be recognised.
        return self._data.decode(errors="replace")[4096 if self._is_cut else 0 :]


class StdioLink:
    credentials = ()

    transport: Transport = "stdio"

    def __init__(self, launch: Launch, processes: Processes, started: Process | None = None) -> None:
        self._launch = launch
        self._processes = processes
        self._process = started
        self._reader = LineReader()
        self._stderr = _Tail()
        self._pipes: list[asyncio.BaseTransport] = []
        self._was_alive = False
        self._outlived_an_answer = False
        self._first_failure: ServerError | None = None
        self._first_words: dict[str, str] = {}

    @asynccontextmanager
    async def open(self) -> AsyncIterator[Streams]:
        process = self._process = self._process or self._start()
        self._was_alive = process.poll() is None
        loop, self._reader = asyncio.get_running_loop(), LineReader()
        stderr, _ = await loop.connect_read_pipe(lambda: self._stderr, process.stderr)
        stdout, _ = await loop.connect_read_pipe(
            lambda: asyncio.StreamReaderProtocol(self._reader.buffer), process.stdout
        )
        stdin, _ = await loop.connect_write_pipe(asyncio.Protocol, process.stdin)

        def watch() -> None:
            # A crashed server's child may keep the pipe open for ever.
            if self._has_exited(process):
                stdout.close()
            elif not stdout.is_closing():
                loop.call_later(_POLL_SECONDS, watch)

        loop.call_later(_POLL_SECONDS, watch)
        self._pipes += [stdin, stdout, stderr]
        yield self._reader, LineWriter(stdin.write)

    @property
    def is_alive(self) -> bool:
        has_exited = self._process and self._has_exited(self._process)
        return not (has_exited or self._reader.buffer.at_eof() or self._reader.refusal)

    def _has_exited(self, process: Process) -> bool:
        """A launcher may exit with 0 and leave the server running. What outlives the first answer is no launcher."""
        code = process.poll()
        self._outlived_an_answer |= code is None and self._reader.has_had_result
        return code is not None and (code != 0 or self._outlived_an_answer)

    def _start(self) -> Process:
        try:
            return self._processes.start(self._launch)
        except (OSError, ValueError) as error:
            raise ServerError(_cannot_start(error, self._launch)) from error

    def prepare_second_try(self) -> bool:
        """A server of the new protocol alone may crash on `initialize`."""
        if not (self._was_alive and self._reader.buffer.at_eof() and self._exit_code() is not None):
            return False
        self._first_failure, self._first_words = self.diagnosis(), self.last_words()
        self._process, self._stderr = None, _Tail()
        return True

    @property
    def _first_failure_stands(self) -> bool:
        """The second try is a guess. Unless it gets an answer, the first crash is what needs explaining."""
        return self._first_failure is not None and not self._reader.has_had_result

    def diagnosis(self) -> ServerError | None:
        if self._first_failure_stands:
            return self._first_failure
        if self._reader.refusal:
            return ServerError(self._reader.refusal)
        code = self._exit_code() if self._reader.buffer.at_eof() else None
        if code is None:
            return None
        return ServerError(f"it was ended by signal {-code}" if code < 0 else f"it exited with code {code}")

    def last_words(self) -> dict[str, str]:
        if self._first_failure_stands:
            return self._first_words
        return {"stderr": self._stderr.text(), "stdout": self._reader.last_noise.decode(errors="replace")}

    async def stop(self) -> None:
        for pipe in self._pipes:
            pipe.close()
        await asyncio.sleep(0)  # the loop lets go of a pipe on its next turn
        await asyncio.to_thread(self._processes.stop, [self._process] if self._process else [])

    def _exit_code(self) -> int | None:
        # The pipe closes a moment before the exit code can be read.
        with suppress(TimeoutExpired):
            return self._process.wait(0.1) if self._process else None
        return None


def _cannot_start(error: Exception, launch: Launch) -> str:
    if isinstance(error, ValueError):
        return "its command or environment holds a character that the system refuses"
    if not launch.cwd.is_dir():
        return f"its working folder, {launch.cwd}, does not exist"
    if isinstance(error, FileNotFoundError):
        remedy = 'put its arguments in "args"' if " " in launch.command else "install it, or give its full path"
        return f"the program {launch.command} was not found; {remedy}"
    return f"the program {launch.command} could not be started: {getattr(error, 'strerror', error)}"
