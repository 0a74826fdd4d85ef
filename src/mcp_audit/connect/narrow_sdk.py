"""Importing only as much of the SDK as a scan uses, which nearly halves the time that it takes.

`import mcp` also loads the SDK's server, Starlette and an HTTP client, and builds a validator for every
message type of every protocol version.
"""

import sys
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from types import ModuleType
from typing import Any


def import_client() -> None:
    if "mcp" in sys.modules:
        return
    from pydantic import BaseModel

    root = _deferred_package("mcp")
    vars(root)["client"] = _deferred_package("mcp.client")
    # Each model copies this setting as it is defined, and then builds its validator on first use.
    BaseModel.model_config["defer_build"] = True
    try:
        import_module("mcp.client.session")
    finally:
        del BaseModel.model_config["defer_build"]


def _deferred_package(name: str) -> ModuleType:
    """Its submodules import as usual. Its own `__init__` runs only if one of its names is asked for."""
    spec = find_spec(name)
    assert spec is not None and spec.loader is not None
    package, loader = module_from_spec(spec), spec.loader

    def load_for(attribute: str) -> Any:
        if attribute.startswith("__"):  # introspection, as by pydantic
            raise AttributeError(attribute)
        del vars(package)["__getattr__"]
        loader.exec_module(package)
        return getattr(package, attribute)

    vars(package)["__getattr__"] = load_for
    sys.modules[name] = package
    return package
