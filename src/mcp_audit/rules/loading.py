"""Advice on how the tools are loaded: leave it, defer, or use the proxy."""

from collections.abc import Iterator

from mcp_audit.cost import Cost, Saving
from mcp_audit.rules.finding import Finding, Scene
from mcp_audit.shrink import facade
from mcp_audit.text import counted

_FEW_TOOLS = 15
_WORTH_A_ROUND_TRIP = 1000


def is_small(cost: Cost) -> bool:
    return len(cost.tools) <= _FEW_TOOLS and cost.eager.total <= min(10_000, cost.meter.window * 0.05)


def small_set(cost: Cost) -> Finding:
    share = cost.eager.total / cost.meter.window
    message = f"{counted(len(cost.tools), 'tool')} in {share:.1%} of the window: the cost needs nothing done"
    return Finding("small-set", "info", None, None, message, "Deferring would only add a search round trip.")


def check(scene: Scene) -> Iterator[Finding]:
    cost = scene.cost
    client = cost.meter.client
    if cost.defers(cost.mode) or cost.own_loading.mode != cost.mode:
        return
    if remedy := cost.loading.remedy:
        saving = Saving(cost.eager.total - cost.deferred.total, 0)
        if saving.up_front >= _WORTH_A_ROUND_TRIP:
            message = f"{client.title} can defer these tools, and does not: {cost.loading.reason}"
            yield Finding("deferral-off", "warning", None, None, message, remedy, saving)
    elif client.id != "api" and len(servers := [offer.server for offer in cost.offers if not offer.server.behind]) > 1:
        saving = cost.saving(servers, [facade.as_server(servers)])
        if saving.up_front >= _WORTH_A_ROUND_TRIP:
            message = (
                f"{client.title} does not defer; the lazy proxy does it for {counted(len(servers), 'server')}, "
                "at the price of one permission for all tools without a rule of their own"
            )
            fix = scene.command("proxy", servers[0], "--install")
            yield Finding("use-proxy", "warning", None, None, message, fix, saving)
