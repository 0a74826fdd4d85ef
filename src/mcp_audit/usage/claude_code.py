"""Claude Code: `projects/<folder>/<session>.jsonl`, with its subagents under `<session>/`."""

import re
from pathlib import Path

from mcp_audit.config.machine import Machine
from mcp_audit.model import Json, dig, mapping, sequence, string, tool_name
from mcp_audit.usage import logs
from mcp_audit.usage.ledger import Call, Ledger
from mcp_audit.usage.transcript import Transcript
from mcp_audit.usage.values import moment

_MCP_TOOL_OR_OFFER = re.compile(rb'"(?:mcp__|deferred_tools_delta"|api-request-shape")')


def read(machine: Machine, ledger: Ledger) -> None:
    roots = [machine.path("{claude}/projects")]
    if not machine.env.get("CLAUDE_CONFIG_DIR"):
        roots.append(machine.path("{config}/claude/projects"))
    for root in roots:
        for path in logs.find(root, (".jsonl",), ledger):
            if not logs.is_stale(path, ledger.since):
                _ClaudeTranscript(path, ledger, root).read()


class _ClaudeTranscript(Transcript):
    def __init__(self, path: Path, ledger: Ledger, root: Path) -> None:
        super().__init__(path, ledger)
        self._folders = path.parent.relative_to(root).parts

    def is_wanted(self, line: bytes) -> bool:
        return bool(
            (self.waiting and b'"tool_result"' in line)
            or _MCP_TOOL_OR_OFFER.search(line)
            or not self.session.ids
            or (not self.session.folder and b'"cwd"' in line)
            or (not self.ledger.saw_calls and b'"tool_use"' in line)
        )

    def take(self, record: Json) -> None:
        if not self.session.folder:
            self.session.folder = string(record.get("cwd"))
        # Other kinds of record repeat calls and results.
        match record.get("type"):
            case "assistant" | "user":
                self._take_message(record)
            case "attachment" if dig(record, "attachment", "type") == "deferred_tools_delta":
                names = sequence(dig(record, "attachment", "addedNames"))
                self.session.note_offer(self.catalog.named(names))
            case "api-request-shape" if tools := sequence(dig(record, "shape", "tools")):
                self.session.note_offer(self.catalog.named(map(tool_name, tools)))

    def _take_message(self, record: Json) -> None:
        if not self.session.ids:
            self._identify(record)
        for block in sequence(mapping(record.get("message")).get("content")):
            kind = mapping(block).get("type")
            if kind == "tool_result":
                self.take_result(block.get("tool_use_id"), block.get("content"))
            elif kind == "tool_use" and record["type"] == "assistant":
                tools = self.catalog.by_logged_name(block.get("name"), block.get("input"))
                self.await_result(Call(string(block.get("id")), tools, moment(record.get("timestamp"))))

    def _identify(self, message: Json) -> None:
        if len(self._folders) > 1:
            self.session.ids.add(self._folders[1])
        elif message.get("isSidechain") is True:  # older versions keep a subagent beside its parent
            self.session.ids.add(string(message.get("sessionId")))
        else:
            self.session.ids.add(self.path.stem)
            self.session.is_main = True
