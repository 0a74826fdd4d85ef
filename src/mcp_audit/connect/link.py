"""What a transport gives the session, and what it can say about a failure."""

from collections.abc import Collection
from contextlib import AbstractAsyncContextManager
from typing import Any, Protocol

from mcp_audit.model import Status, Transport

Streams = tuple[Any, Any]


class ServerError(Exception):
    """Why a server could not be measured. The text may still hold secrets."""

    def __init__(self, cause: str, status: Status = "failed") -> None:
        super().__init__(cause)
        self.status = status


class Link(Protocol):
    @property
    def transport(self) -> Transport: ...

    @property
    def is_alive(self) -> bool:
        """False once the server is known to be gone."""

    @property
    def credentials(self) -> Collection[str]:
        """The authorization that it has sent, which the server may repeat."""

    def open(self) -> AbstractAsyncContextManager[Streams]: ...

    def prepare_second_try(self) -> bool:
        """After a failed handshake: switch to the other way in, if the failure suggests one."""

    def diagnosis(self) -> ServerError | None:
        """What the transport knows that the SDK's error leaves out."""

    def last_words(self) -> dict[str, str]:
        """The end of what the server wrote outside the protocol, by stream."""

    async def stop(self) -> None:
        """End the server now, rather than with the run."""
