"""A tool object in each provider's API."""

from mcp_audit.clients.payload import Tool
from mcp_audit.model import Json
from mcp_audit.tokens.models import Family

DEFER = {"defer_loading": True}


def _definition(tool: Tool, schema_key: str) -> Json:
    definition = {"name": tool.alias, "description": tool.description}
    return definition if tool.schema is None else {**definition, schema_key: tool.schema}


def anthropic(tool: Tool) -> Json:
    return _definition(tool, "input_schema")


def responses(tool: Tool) -> Json:
    return {"type": "function", **_definition(tool, "parameters"), "strict": False}


def completions(tool: Tool) -> Json:
    return {"type": "function", "function": _definition(tool, "parameters")}


def gemini(tool: Tool) -> Json:
    return _definition(tool, "parametersJsonSchema")


def gemini_openapi(tool: Tool) -> Json:
    return _definition(tool, "parameters")


def for_family(family: Family, tool: Tool) -> Json:
    return {"claude": anthropic, "openai": responses, "gemini": gemini}[family](tool)


def namespace(name: str, description: str, tools: list[Json]) -> Json:
    return {"type": "namespace", "name": name, "description": description, "tools": tools}
