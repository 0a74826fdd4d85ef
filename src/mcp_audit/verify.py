"""Our figure beside the provider's, for the same eager payload."""

from collections.abc import Mapping

from mcp_audit.clients import wire
from mcp_audit.clients.base import EAGER
from mcp_audit.clients.payload import Tool
from mcp_audit.cost import Cost
from mcp_audit.report import ProviderCount
from mcp_audit.tokens.provider import Provider, ProviderError

# Stands for a client's built-in tools, so that the provider's tool prompt is in both requests.
_BUILT_IN = Tool("", {}, "noop", "", {"type": "object", "properties": {}})
_PROMPT = "hi"


def verify(cost: Cost, env: Mapping[str, str]) -> ProviderCount:
    meter, payload = cost.meter, cost.payload(EAGER)
    provider, family = Provider.of(meter.model, env), meter.model.family
    is_api = meter.client.id == "api"
    # The client's own fixed texts are known only by their size, so they cannot be sent.
    ours = cost.eager.total - (0 if is_api else sum(map(meter.counter.fixed, payload.fixed)))
    built_in = [] if is_api else [wire.for_family(family, _BUILT_IN)]
    has_namespaces = family == "openai" and any("tools" in tool for tool in payload.tools)
    tools = payload.tools if has_namespaces else [wire.for_family(family, tool) for tool in payload.loaded]
    text = "".join(passage.text for block in payload.texts for passage in block)
    try:
        theirs = provider.count(built_in + tools, text + _PROMPT) - provider.count(built_in, _PROMPT)
    except ProviderError as error:
        return ProviderCount(provider.name, ours, None, str(error))
    return ProviderCount(provider.name, ours, theirs)
