import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option

from mcp_audit.cli import consent, measuring, plan, proposing, writing
from mcp_audit.cli.options import ConfigSource, Connecting, Counting, Semantic, grouped
from mcp_audit.config import proxied
from mcp_audit.config.loading import Source
from mcp_audit.config.machine import Machine
from mcp_audit.cost import Meter
from mcp_audit.errors import AuditError
from mcp_audit.files import display
from mcp_audit.model import Launch, ServerSpec, sequence
from mcp_audit.proxy import catalog, finder
from mcp_audit.remedies.proposal import Proposal
from mcp_audit.settings import Profile
from mcp_audit.sources import absolute

# A first start may have to download the server.
_START_SECONDS = 60.0
_SERVED_ABOVE = "MCP_AUDIT_PROXY_SOURCES"


@grouped
def proxy(
    source: ConfigSource,
    *,
    install: Annotated[bool, Option("--install", help="Move the config's servers behind the proxy.")] = False,
    uninstall: Annotated[bool, Option("--uninstall", help="Move them back.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Show what --install or --uninstall would change.")] = False,
    write: Annotated[bool, Option("--write", help="Edit without asking first, as --yes does.")] = False,
    pin: Annotated[
        list[str] | None, Option(metavar="SERVER/TOOL", help="Keep this a first-class tool. Repeatable.")
    ] = None,
    semantic: Semantic = False,
    counting: Counting,
    connecting: Connecting,
) -> None:
    """Serve the source's servers behind search and execute tools.

    While serving, a server has 60 s to start unless --timeout says otherwise.

    \b
    Examples:
      mcp-audit proxy ~/.gemini/settings.json --install --pin github/get_issue
      mcp-audit proxy ~/.gemini/settings.json --uninstall
    """
    if (install and uninstall) or (dry_run and not (install or uninstall)):
        raise AuditError(
            "These options do not go together.", "Use --install or --uninstall, with or without --dry-run."
        )
    machine = plan.this_machine(connecting)
    profile = plan.from_flags(counting, connecting, machine)
    path, found = absolute(source, machine), plan.one_source(source, profile, machine)
    proposing.require_config(found, source)
    if semantic:
        finder.ranker({}, is_semantic=True)
    if not (install or uninstall):
        _serve(path, found, profile, pin or [], semantic, machine)
        return

    from mcp_audit import edit
    from mcp_audit.remedies.adopt import Adoption

    adoption = Adoption(path, found, machine)
    if install:
        adoption.refuse_second_install()
        (snapshot,) = measuring.measured([found], profile, connecting)
        cost = Meter(snapshot, plan.choices(profile)).cost(snapshot.servers)
        flags = ["--semantic"] if semantic else []
        proposal = adoption.install(cost, pin or [], flags, partial(plan.one_source, source, profile))
    else:
        proposal = adoption.uninstall()
    proposing.show(proposal)
    if dry_run or not (write or connecting.yes or not consent.can_ask() or consent.agrees("Make this change?")):
        writing.say("Nothing was written.")
        return
    backup = edit.write(proposal.edits, adoption.journal if install else None)
    if install:
        _seed_catalog(found, proposal)
    else:
        edit.forget(adoption.journal)
    writing.say(f"Written; restart the client. The backup is in {display(backup)}.")


def _seed_catalog(found: Source, proposal: Proposal) -> None:
    assert proposal.before is not None
    for spec, server in zip(found.specs, proposal.before.servers, strict=True):
        if server.status == "ok":
            catalog.remember(spec, server.listing)


def _pinned_in(path: Path, machine: Machine) -> list[str]:
    document = machine.optional(path)
    return list(map(str, sequence(document.get("pinned")))) if proxied.is_proxied_file(document) else []


def _serve(
    path: Path, found: Source, profile: Profile, pinned: Sequence[str], is_semantic: bool, machine: Machine
) -> None:
    above = machine.env.get(_SERVED_ABOVE, "").split(os.pathsep)
    if str(path.resolve()) in above or any(proxied.proxy_arguments(spec) is not None for spec in found.specs):
        raise AuditError(
            f"{path} runs the proxy, and the proxy will not wrap itself.",
            f"Serve the file of real servers, such as {proxied.file_beside(path).name}.",
        )
    for subject in pinned:
        plan.split_subject(subject, [spec.server for spec in found.specs])
    chain = os.pathsep.join([*above, str(path.resolve())])
    specs = [_marked(spec, chain) for spec in found.specs if spec.server.status != "disabled"]

    from mcp_audit.proxy.server import serve

    serve(
        specs,
        found.root or machine.cwd,
        profile.timeout or _START_SECONDS,
        {*pinned, *_pinned_in(path, machine)},
        is_semantic,
    )


def _marked(spec: ServerSpec, chain: str) -> ServerSpec:
    """So that a proxy reached through a wrapper script still knows itself."""
    if not isinstance(spec.target, Launch):
        return spec
    return replace(spec, target=replace(spec.target, env={**spec.target.env, _SERVED_ABOVE: chain}))
