"""Short names for project folders."""

from collections import Counter
from collections.abc import Collection


def project_names(folders: Collection[str]) -> dict[str, str]:
    """Each folder by as few of its last parts as tell it from the others."""
    tails = {folder: _tails(folder) for folder in folders}
    uses = Counter(tail for own in tails.values() for tail in own)
    return {
        folder: next((tail for tail in own if uses[tail] == 1), folder) or "(no folder)"
        for folder, own in tails.items()
    }


def _tails(folder: str) -> list[str]:
    parts = folder.split("/")
    return ["/".join(parts[start:]) for start in reversed(range(len(parts))) if parts[-1]]
