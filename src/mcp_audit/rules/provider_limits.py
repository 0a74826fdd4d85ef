"""What the client passes on and the provider, or the client's own limit, then refuses."""

import re
from collections import Counter
from collections.abc import Iterator

from mcp_audit.clients.payload import Tool
from mcp_audit.cost import Cost
from mcp_audit.model import dig, mapping
from mcp_audit.rules.finding import Finding, Scene, Severity
from mcp_audit.schema.validate import PROPERTY_NAME, metaschema_fault
from mcp_audit.schema.walk import COMBINATORS, subschemas

_PROVIDERS = {"claude": "Anthropic", "openai": "OpenAI", "gemini": "Gemini"}
_NAME_LIMITS = {"claude": 128, "openai": 64, "gemini": 128}
_PLAIN_NAME = re.compile(r"[A-Za-z0-9_-]+")
_GEMINI_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_.:-]*")


def check(scene: Scene) -> Iterator[Finding]:
    cost = scene.cost
    client, names = cost.meter.client, Counter(tool.sent_name for tool in cost.tools)
    # Where the client's behaviour is only assumed, it may well repair the tool itself.
    severity: Severity = "error" if client.evidence == "observed" or client.id == "api" else "warning"
    for tool in cost.tools:
        faults = [*_name_faults(cost, tool, names), *_schema_faults(cost, tool)]
        yield from (Finding(rule, severity, tool.server, tool.name, text, fix) for rule, text, fix in faults)
        if _PLAIN_NAME.fullmatch(tool.alias) and not _PLAIN_NAME.fullmatch(tool.name):
            message = f"{client.title} renames it to {tool.sent_name}, so prose that names it no longer matches"
            yield Finding("name-illegal", "info", tool.server, tool.name, message, "Use letters, digits, _ and -.")
    yield from _tool_count(cost)


def _name_faults(cost: Cost, tool: Tool, names: Counter[str | None]) -> Iterator[tuple[str, str, str]]:
    client, family = cost.meter.client, cost.meter.model.family
    sent = f"{client.title} sends it as {tool.alias}"
    limit = min(client.name_limit or _NAME_LIMITS[family], _NAME_LIMITS[family])
    if (excess := len(tool.alias) - limit) > 0 and not tool.namespace:
        owner = client.title if limit == client.name_limit else _PROVIDERS[family]
        alias = tool.server[:-excess] if tool.server in tool.alias else ""
        fix = f"Shorten the tool's name by {excess}" + (f', or call the server "{alias}".' if alias else ".")
        yield (
            "name-too-long",
            f"{sent}: {len(tool.alias)} characters, and {owner} refuses more than {limit}",
            fix,
        )
    if not (_GEMINI_NAME if family == "gemini" else _PLAIN_NAME).fullmatch(tool.alias):
        fix = "Use only letters, digits, _ and - in tool and server names."
        yield "name-illegal", f"{sent}, a name for which {_PROVIDERS[family]} refuses the request", fix
    if names[tool.sent_name] > 1:
        fix = "Rename one of them, or prefix each with its server's name."
        yield "name-collision", f"{sent}, like another tool; the model cannot tell them apart", fix


def _schema_faults(cost: Cost, tool: Tool) -> Iterator[tuple[str, str, str]]:
    family = cost.meter.model.family
    if tool.schema is not None and (fault := _schema_fault(family, tool)):
        message = f"{cost.meter.client.title} passes on a schema for which {_PROVIDERS[family]} refuses the request: "
        yield "schema-rejected", message + fault[0], fault[1]
    elif cost.meter.client.id == "api" and True in mapping(dig(tool.schema, "properties")).values():
        message = "a property's schema is `true`: valid, but Gemini CLI and opencode lose the whole server to it"
        yield "schema-rejected", message, "Write {} in place of true."


def _schema_fault(family: str, tool: Tool) -> tuple[str, str] | None:
    schema = mapping(tool.schema)
    if schema.get("type") != "object":
        return 'its root is not "type": "object"', 'Give it an inputSchema with "type": "object".'
    if family != "gemini" and (union := next((key for key in COMBINATORS if key in schema), None)):
        return f"it has {union} at its root", "Move the union into a property."
    if family == "openai" and any(node.get("type") == "array" and "items" not in node for node in subschemas(schema)):
        return "an array has no items", "Give every array an `items` schema."
    if family != "claude":
        return None
    if name := next((name for name in mapping(schema.get("properties")) if not PROPERTY_NAME.fullmatch(name)), None):
        return f"the property name {name} is not allowed", "Use at most 64 letters, digits, _, . and -."
    fault = metaschema_fault(schema)
    return (fault, "Make the schema valid under JSON Schema 2020-12.") if fault else None


def _tool_count(cost: Cost) -> Iterator[Finding]:
    client, tools = cost.meter.client, cost.up_front.payload.tools
    caps = [(client.tool_cap, client.title, "the rest are unavailable")]
    if cost.meter.model.family == "gemini":
        caps.append((512, "Gemini", "every request fails"))
    elif cost.meter.model.family == "openai" and (client.id == "api" or any("function" in tool for tool in tools)):
        caps.append((128, "OpenAI's Chat Completions", "requests to it fail"))
    count = len(cost.up_front.payload.loaded)
    for cap, owner, consequence in caps:
        if cap is not None and count > cap:
            message = f"{client.title} has {count:,} tools to send and {owner} takes {cap}, so {consequence}"
            yield Finding(
                "too-many-tools",
                "error",
                None,
                None,
                message,
                f"Switch off {count - cap:,}, or use the proxy.",
            )
