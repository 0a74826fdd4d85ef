"""The common part of logs that hold a call on one line and its result on a later one."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

from mcp_audit.model import Json, string
from mcp_audit.usage import logs
from mcp_audit.usage.ledger import Call, Ledger
from mcp_audit.usage.values import text_length

# Far more calls than a model makes at once. Beyond it, their results are not coming.
_MOST_WAITING = 10_000


class Transcript(ABC):
    """Reads one file."""

    def __init__(self, path: Path, ledger: Ledger) -> None:
        self.path = path
        self.ledger = ledger
        self.catalog = ledger.catalog
        self.session = ledger.new_session()
        self.waiting: dict[str, Call] = {}

    @abstractmethod
    def is_wanted(self, line: bytes) -> bool:
        """Whether the line is worth parsing. Must not depend on the spacing of the JSON."""

    @abstractmethod
    def take(self, record: Json) -> None: ...

    def read(self) -> None:
        with logs.counting(self.ledger):
            for record in logs.records(self.path, self.session, self.is_wanted):
                self.take(record)
        self._stop_waiting()

    def await_result(self, call: Call) -> None:
        if len(self.waiting) >= _MOST_WAITING:
            self._stop_waiting()
        if call.id:
            self.waiting[call.id] = call
        else:
            self.ledger.add(self.session, call)

    def take_result(self, call_id: Any, content: Any) -> None:
        if call := self.waiting.pop(string(call_id), None):
            call.result_characters = text_length(content)
            self.ledger.add(self.session, call)

    def _stop_waiting(self) -> None:
        for call in self.waiting.values():
            self.ledger.add(self.session, call)
        self.waiting.clear()
