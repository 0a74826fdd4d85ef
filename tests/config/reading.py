"""Reading configs without the CLI, where a case needs another system or there are hundreds of them."""

from mcp_audit.config.discovery import discover
from mcp_audit.config.machine import Machine
from mcp_audit.sources import read_source


def machine_of(box, **fields):
    return Machine(**{"home": box.home, "cwd": box.project, "env": {}, "platform": "linux", **fields})


def by_name(sources):
    (source,) = sources
    return {spec.server.name: spec for spec in source.specs}


def named(box, name, content, **fields):
    return by_name(read_source(box.write(name, content), machine_of(box, **fields)))


def found(box, client, **fields):
    return by_name(discover(machine_of(box, **fields), client))


def commands(specs):
    return {name: spec.target and spec.target.command for name, spec in specs.items()}


def servers(**commands):
    return {"mcpServers": {name: {"command": command} for name, command in commands.items()}}


def nested(keys, value):
    return {keys[0]: nested(keys[1:], value)} if keys else value
