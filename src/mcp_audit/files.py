"""Reading users' files, writing them safely, and our own folders."""

import json
import os
from pathlib import Path

from mcp_audit import limits
from mcp_audit.errors import AuditError

OWNER_ONLY = 0o600


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            # A pipe has no size, and asking for the whole limit at once would reserve that much memory.
            size, chunks = os.fstat(file.fileno()).st_size, list[bytes]()
            while size <= limits.FILE_BYTES and (chunk := file.read(limits.MIB)):
                chunks.append(chunk)
                size = max(size, (len(chunks) - 1) * limits.MIB + len(chunk))
    except OSError as error:
        raise AuditError(f"Cannot read {path}: {error.strerror}.", "Name a file that you may read.") from error
    except ValueError as error:
        raise AuditError(f"Cannot read {path}: that is not a file name.", "Check the path.") from error
    if size > limits.FILE_BYTES:
        raise AuditError(
            f"{path} is larger than the limit of {limits.FILE_BYTES // limits.MIB} MiB.",
            "Check that it is a client config, a snapshot or a tool list.",
        )
    return b"".join(chunks)


def decode(data: bytes, path: Path) -> str:
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise AuditError(f"{path}, line {line}: this is not UTF-8 text.", "Save the file as UTF-8.") from error


def write_atomically(path: Path, data: bytes, mode: int | None = None) -> None:
    """Replace the file whole or not at all. It keeps its mode, and a symbolic link keeps its target."""
    try:
        if path.exists() and not path.is_file():  # a device or a pipe must stay what it is
            path.write_bytes(data)
        else:
            _replace(Path(os.path.realpath(path)), data, mode)
    except OSError as error:
        raise AuditError(
            f"Cannot write {path}: {error.strerror}. The file was left as it was.",
            "Check the folder's permissions and free space.",
        ) from error


def _replace(target: Path, data: bytes, mode: int | None) -> None:
    if target.exists():
        mode = target.stat().st_mode & 0o7777
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name}.{os.urandom(4).hex()}.tmp")
    try:
        _write_new(draft, data, mode)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _write_new(path: Path, data: bytes, mode: int | None) -> None:
    initial = 0o666 if mode is None else OWNER_ONLY
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, initial)) as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    if mode is not None:
        path.chmod(mode)


def cache_dir() -> Path:
    import platformdirs

    return platformdirs.user_cache_path("mcp-audit", appauthor=False)


def state_dir() -> Path:
    """Where backups and sign-ins live."""
    import platformdirs

    return platformdirs.user_state_path("mcp-audit", appauthor=False)


def make_private(folder: Path) -> Path:
    """Create a folder that only its owner can open, and that git ignores wherever it lies."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise AuditError(
            f"Cannot create {folder}: {error.strerror}.", "Check the folder's permissions and free space."
        ) from error
    if not (folder / ".gitignore").exists():
        write_atomically(folder / ".gitignore", b"*\n")
    return folder


def display(path: Path) -> str:
    """The path as a user would type it here."""
    absolute, here, home = path.absolute(), Path.cwd(), Path.home()
    if absolute.is_relative_to(here) and not home.is_relative_to(here):
        return absolute.relative_to(here).as_posix()
    if absolute.is_relative_to(home):
        return "~/" + absolute.relative_to(home).as_posix()
    return str(absolute)
