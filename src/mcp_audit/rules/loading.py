"""Advice on how the tools are loaded: leave it, defer, or use the proxy."""

from collections.abc import Iterator
from dataclasses import replace

from mcp_audit.cost import Cost, Saving
from mcp_audit.rules.finding import Finding, Scene
from mcp_audit.shrink import facade
from mcp_audit.text import counted, percent

_FEW_TOOLS = 15
_SMALL_SHARE_OF_WINDOW = 0.05
_SMALL_TOKENS = 10_000  # above this, Anthropic suggests tool search whatever the window
_WORTH_A_ROUND_TRIP = 1000


def is_small(cost: Cost) -> bool:
    most = min(_SMALL_TOKENS, cost.meter.window * _SMALL_SHARE_OF_WINDOW)
    return len(cost.tools) <= _FEW_TOOLS and cost.eager.total <= most


def small_set(cost: Cost) -> Finding:
    share = cost.eager.total / cost.meter.window
    message = (
        f"{counted(len(cost.tools), 'tool')} in {percent(share)} of the window: nothing needs doing about the cost"
    )
    return Finding("small-set", "info", None, None, message, "Deferring would only add a search round trip.")


def check(scene: Scene) -> Iterator[Finding]:
    cost = scene.cost
    if cost.defers(cost.mode):
        found = _exempt_servers(cost)
    elif cost.defers(cost.own_loading.mode):
        return  # only --mode makes it eager
    else:
        found = _deferral_off(cost) if cost.loading.remedy else _proxy(scene)
    yield from (each for each in found if each.saving and each.saving.up_front >= _WORTH_A_ROUND_TRIP)


def _deferral_off(cost: Cost) -> Iterator[Finding]:
    message = f"{cost.meter.client.title} can defer these tools, and does not: {cost.own_loading.reason}"
    saving = Saving(cost.eager.total - cost.deferred.total, 0)
    yield Finding("deferral-off", "warning", None, None, message, cost.loading.remedy or "", saving)


def _exempt_servers(cost: Cost) -> Iterator[Finding]:
    pin = cost.meter.client.pin
    for offer in cost.offers:
        if pin and (pinned := sum(tool.is_pinned for tool in offer.sent)):
            server = offer.server
            saving = cost.saving([server], [replace(server, options=server.options | {pin.setting: False})])
            message = f"{pin.setting} keeps {counted(pinned, 'tool')} loaded that {cost.meter.client.title} could defer"
            yield Finding("deferral-off", "info", offer.name, None, message, pin.remedy, saving)


def _proxy(scene: Scene) -> Iterator[Finding]:
    cost, client = scene.cost, scene.cost.meter.client
    servers = [offer.server for offer in cost.offers if not offer.server.behind]
    if client.id != "api" and len(servers) > 1:
        message = (
            f"{client.title} does not defer; the lazy proxy does it for {counted(len(servers), 'server')}, "
            "at the price of one permission for all tools without a rule of their own"
        )
        saving = cost.saving(servers, [facade.as_server(servers)])
        yield Finding(
            "use-proxy", "warning", None, None, message, scene.command("proxy", servers[0], "--install"), saving
        )
