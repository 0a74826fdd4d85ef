"""Schemas and tool counts that the client passes on, and the provider or the client's own limit refuses."""

from collections.abc import Iterator

from mcp_audit.clients.payload import Tool
from mcp_audit.cost import Cost
from mcp_audit.model import Json, dig, mapping
from mcp_audit.rules.finding import Finding, Scene, Severity
from mcp_audit.schema.validate import PROPERTY_NAME, metaschema_fault
from mcp_audit.schema.walk import COMBINATORS, subschemas
from mcp_audit.text import excerpt
from mcp_audit.tokens.models import Family

PROVIDERS = {"claude": "Anthropic", "openai": "OpenAI", "gemini": "Gemini"}
_GEMINI_TOOLS = 512
_CHAT_COMPLETIONS_TOOLS = 128


def refusal_severity(cost: Cost) -> Severity:
    """A client that was not observed may repair the tool itself, and an unknown model may accept it."""
    client, model = cost.meter.client, cost.meter.model
    is_sure = (client.evidence == "observed" or client.id == "api") and (model.is_known or model.family == "claude")
    return "error" if is_sure else "warning"


def check(scene: Scene) -> Iterator[Finding]:
    for tool in scene.cost.tools:
        yield from _schema(scene.cost, tool)
    yield from _tool_count(scene.cost)


def _schema(cost: Cost, tool: Tool) -> Iterator[Finding]:
    client, family = cost.meter.client, cost.meter.model.family
    if tool.schema is not None and (fault := _schema_fault(family, mapping(tool.schema))):
        message = f"{client.title} passes on a schema for which {PROVIDERS[family]} refuses the request: {fault[0]}"
        yield Finding("schema-rejected", refusal_severity(cost), tool.server, tool.name, message, fault[1])
    elif client.id == "api" and bool in map(type, mapping(dig(tool.schema, "properties")).values()):
        message = "a property's schema is a boolean: valid, but Gemini CLI and opencode lose the whole server to it"
        yield Finding("schema-rejected", "warning", tool.server, tool.name, message, "Write {} in place of true.")


def _schema_fault(family: Family, schema: Json) -> tuple[str, str] | None:
    """What is wrong, and the fix."""
    if schema.get("type") != "object":
        return 'its root is not "type": "object"', 'Give it an inputSchema with "type": "object".'
    if family != "gemini" and (union := next((key for key in COMBINATORS if key in schema), None)):
        return f"it has {union} at its root", "Move the union into a property."
    if family == "openai" and any(node.get("type") == "array" and "items" not in node for node in subschemas(schema)):
        return "an array has no items", "Give every array an `items` schema."
    if family != "claude":
        return None
    for name in mapping(schema.get("properties")):
        if not PROPERTY_NAME.fullmatch(name):
            fix = "Use at most 64 letters, digits, _, . and -."
            return f'the property name "{excerpt(name, 80)}" is not allowed', fix
    fault = metaschema_fault(schema)
    return (fault, "Make the schema valid under JSON Schema 2020-12.") if fault else None


def _tool_count(cost: Cost) -> Iterator[Finding]:
    title, count = cost.meter.client.title, cost.up_front.loaded
    for cap, owner, consequence in _caps(cost):
        if count > cap:
            message = f"{title} has {count:,} tools to send and {owner} takes {cap}, so {consequence}"
            yield Finding(
                "too-many-tools", "error", None, None, message, f"Switch off {count - cap:,}, or use the proxy."
            )


def _caps(cost: Cost) -> Iterator[tuple[int, str, str]]:
    client, family = cost.meter.client, cost.meter.model.family
    if client.tool_cap is not None:
        yield client.tool_cap, client.title, "the rest are unavailable"
    if family == "gemini":
        yield _GEMINI_TOOLS, "Gemini", "every request fails"
    if family == "openai" and (client.id == "api" or any("function" in tool for tool in cost.payload(cost.mode).tools)):
        yield _CHAT_COMPLETIONS_TOOLS, "OpenAI's Chat Completions", "requests to it fail"
