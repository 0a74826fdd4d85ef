"""The one error that users see, and the exit codes."""

from enum import IntEnum


class Exit(IntEnum):
    OK = 0
    OVER_BUDGET = 1
    BAD_INPUT = 2
    INCOMPLETE = 3
    BUG = 70
    INTERRUPTED = 130


class AuditError(Exception):
    """What went wrong, and what to do about it."""

    def __init__(self, message: str, hint: str, code: Exit = Exit.BAD_INPUT) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint
        self.code = code
