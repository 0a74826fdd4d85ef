"""How Claude Code's settings, version and model decide its loading mode and its cut."""

import re

from mcp_audit.clients.base import AUTO, DEFERRED, EAGER, Loading, Mode, Setup
from mcp_audit.model import ClientSettings
from mcp_audit.tokens.models import Model

OLD_LIMIT, LIMIT, LIMIT_AFTER_SEARCH = 2048, 4096, 16384
LIMIT_VARIABLE = "CLAUDE_CODE_MAX_MCP_DESCRIPTION_LENGTH"
_SEARCH = "ENABLE_TOOL_SEARCH"
_NO_BETAS = "CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS"


def is_on(settings: ClientSettings, key: str) -> bool:
    return settings.values.get(key, "").strip().lower() in ("1", "true", "yes", "on")


def has_tool_search(model: Model) -> bool:
    return not (model.family == "claude" and model.version < (4, 0))


def _is_before(settings: ClientSettings, patch: int) -> bool:
    version = tuple(map(int, re.findall(r"\d{1,9}", settings.version or "")))
    return bool(version) and version < (2, 1, patch)


def _limit_override(settings: ClientSettings) -> int | None:
    value = settings.values.get(LIMIT_VARIABLE, "").strip()
    is_valid = re.fullmatch(r"[0-9]{1,12}", value) and not _is_before(settings, 280)
    return (int(value) or None) if is_valid else None


def text_limit(settings: ClientSettings) -> int:
    """For instructions and for descriptions that load up front, in UTF-16 units."""
    return _limit_override(settings) or (OLD_LIMIT if _is_before(settings, 296) else LIMIT)


def text_limit_after_search(settings: ClientSettings) -> int:
    return _limit_override(settings) or (OLD_LIMIT if _is_before(settings, 295) else LIMIT_AFTER_SEARCH)


def loading(setup: Setup) -> Loading:
    settings = setup.settings
    if not has_tool_search(setup.model):
        return Loading(EAGER, f"{setup.model.id} has no tool search", "Use a Claude 4.5 or later model.")
    if is_on(settings, _NO_BETAS):
        return Loading(EAGER, settings.cite(_NO_BETAS), f"Unset {_NO_BETAS}.")
    if "permissions.deny" in settings.values:
        return Loading(EAGER, settings.cite("permissions.deny"), "Remove ToolSearch from permissions.deny.")
    if settings.values.get(_SEARCH):
        return Loading(_search_mode(settings.values[_SEARCH]), settings.cite(_SEARCH), f"Set {_SEARCH}=true.")
    if "ANTHROPIC_BASE_URL" in settings.values and _is_before(settings, 304):
        return Loading(EAGER, "a custom ANTHROPIC_BASE_URL, before 2.1.304", f"Set {_SEARCH}=true, or upgrade.")
    return Loading(DEFERRED, f"Claude Code's default ({_SEARCH} is not set)")


def _search_mode(value: str) -> Mode:
    if value.strip().lower() in ("false", "0", "off", "no"):
        return EAGER
    if value != "auto" and not value.startswith("auto:"):
        return DEFERRED
    percent = re.match(r"auto:\s*([+-]?[0-9]{1,9})", value)
    return Mode("auto", min(max(int(percent[1]), 0), 100)) if percent else AUTO
