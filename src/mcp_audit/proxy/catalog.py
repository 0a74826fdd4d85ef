"""Each upstream's last listing, remembered so that it need not start until a tool is called."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path

from mcp_audit import files, jsonc
from mcp_audit.config import proxied
from mcp_audit.errors import AuditError
from mcp_audit.model import Listing, ServerSpec
from mcp_audit.snapshot import dump_listing, load_listing


def _path(spec: ServerSpec) -> Path:
    config = spec.server.file and proxied.config_of(spec.server.file)
    identity = json.dumps([config, spec.server.name, spec.entry], default=str, sort_keys=True)
    return files.cache_dir() / "catalog" / f"{hashlib.sha256(identity.encode()).hexdigest()[:32]}.json"


def recall(spec: ServerSpec) -> Listing | None:
    try:
        listing = load_listing(jsonc.loads(_path(spec).read_text(encoding="utf-8")))
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        return None
    # A server without tools is never called, so nothing else would ever look at it again.
    return listing if listing.tools else None


def remember(spec: ServerSpec, listing: Listing) -> None:
    with suppress(AuditError):  # without a catalog, the next start is only slower
        files.write_atomically(_path(spec), json.dumps(dump_listing(listing)).encode(), files.OWNER_ONLY)
