"""Keeping a new file out of git when the file that it came from is."""

import subprocess
from pathlib import Path

from mcp_audit.config.machine import Machine, git_root
from mcp_audit.edit import FileEdit


def ignore_like(original: Path, new: Path, machine: Machine) -> list[FileEdit]:
    """An addition to the repository's private exclude file, if one is needed. Both files share a folder."""

    def git(*arguments: str) -> str:
        # A repository's own config may name a program to run as its file monitor.
        command = ["git", "-c", "core.fsmonitor=false", *arguments]
        done = subprocess.run(command, cwd=new.parent, capture_output=True, encoding="utf-8", check=False)
        return done.stdout.strip()

    try:
        if not git_root(new.parent) or not git("check-ignore", original.name) or git("check-ignore", new.name):
            return []
        exclude = (new.parent / git("rev-parse", "--git-path", "info/exclude")).resolve()
        pattern = f"/{git('rev-parse', '--show-prefix')}{new.name}"
    except OSError:  # without git, nothing can be committed from here
        return []
    before = machine.read(exclude) if machine.exists(exclude) else None
    return [FileEdit(exclude, before, (before or b"") + f"\n{pattern}\n".encode())]
