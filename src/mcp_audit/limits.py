"""Where input is refused. Each limit is far above what real configs and servers bring."""

from typing import Any

MIB = 1024 * 1024

FILE_BYTES = 256 * MIB
REPLY_BYTES = 64 * MIB  # one message, or all the pages of one listing
YAML_BYTES = 1 * MIB
YAML_VALUES = 200_000  # with aliases expanded
YAML_CHARACTERS = 8 * MIB  # with aliases expanded
NESTING = 400  # JSON objects and arrays
PAGES = 1_000
TOOLS = 20_000  # per server
SERVERS = 1_000
REF_EXPANSIONS = 2_000  # per tool
HISTORY_LINE_BYTES = 32 * MIB


def nests_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(NESTING + 1):
        level = [
            child
            for node in level
            for child in (node.values() if type(node) is dict else node)
            if type(child) is dict or type(child) is list
        ]
        if not level:
            return False
    return True
