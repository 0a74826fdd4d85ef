"""Changing users' config files: only the bytes that must change, shown without secrets, and reversibly."""

from mcp_audit.edit.changes import Append, Change, Expand, Remove, Set
from mcp_audit.edit.disk import FileEdit
from mcp_audit.edit.document import edited
from mcp_audit.edit.preview import diff
from mcp_audit.edit.store import backup_of, forget, reversal, undo, write

__all__ = [
    "Append",
    "Change",
    "Expand",
    "FileEdit",
    "Remove",
    "Set",
    "backup_of",
    "diff",
    "edited",
    "forget",
    "reversal",
    "undo",
    "write",
]
