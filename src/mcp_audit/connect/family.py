"""Finding a server's descendants, including those that left its process group or lost their parent.

Run as a module with a run's mark, it ends whatever that run left behind.
"""

import sys
from collections.abc import Collection, Iterable
from contextlib import suppress

import psutil


def descendants(pids: Collection[int], mark: str, labels: Collection[str]) -> list[psutil.Process]:
    """Those of `pids`, and of any process whose environment sets `mark` to one of `labels`."""
    related, others, since = set(pids), [], psutil.Process().create_time()
    for pid in set(psutil.pids()) - related:
        with suppress(psutil.Error, OSError):
            if (other := psutil.Process(pid)).create_time() >= since:
                others.append((other, other.ppid()))
                if other.environ().get(mark) in labels:
                    related.add(pid)
    while children := {other.pid for other, parent in others if parent in related} - related:
        related |= children
    return [other for other, _ in others if other.pid in related]


def end(members: Iterable[psutil.Process], forcibly: bool) -> None:
    for member in members:
        with suppress(psutil.Error):
            if forcibly:
                member.kill()
            elif sys.platform != "win32":
                member.terminate()


def statuses(members: Iterable[psutil.Process]) -> list[str]:
    found: list[str] = []
    for member in members:
        with suppress(psutil.Error):
            found.append(member.status())
    return found


def any_alive(members: Iterable[psutil.Process]) -> bool:
    return any(status != psutil.STATUS_ZOMBIE for status in statuses(members))


def competing_for_cpu() -> int:
    """How many of our descendants could run right now."""
    return statuses(psutil.Process().children(recursive=True)).count(psutil.STATUS_RUNNING)


if __name__ == "__main__":
    marked = (each for each in psutil.process_iter(["environ"]) if sys.argv[1] in (each.info["environ"] or ()))
    end(marked, forcibly=True)
