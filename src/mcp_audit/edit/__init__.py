"""Changing users' config files: only the bytes that must change, shown without secrets, and reversibly."""

from mcp_audit.edit.changes import Append, Change, Remove, Set
from mcp_audit.edit.disk import FileEdit
from mcp_audit.edit.document import edited
from mcp_audit.edit.preview import diff
from mcp_audit.edit.store import forget, reversal, undo, write

__all__ = [
    "Append",
    "Change",
    "FileEdit",
    "Remove",
    "Set",
    "diff",
    "edited",
    "forget",
    "reversal",
    "undo",
    "write",
]
