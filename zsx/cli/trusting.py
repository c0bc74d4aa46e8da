"""`trust`."""

from pathlib import Path
from typing import Any

from zsx.agent.configuration import layers_at
from zsx.cli.output import confirm, note, say, say_json
from zsx.config.folders import Folders
from zsx.config.layers import Layers
from zsx.core.errors import UsageError
from zsx.sessions.inputs import working_folder
from zsx.sessions.trusting import CAUTION, in_full, require_user, revoke, trust


def review(folder: Path | None, yes: bool, as_json: bool) -> None:
    """With --json it asks nothing: it reports, and trusts only with --yes."""
    folders, cwd = Folders.from_environment(), working_folder(folder)
    layers = layers_at(folders, cwd)
    if not as_json:
        say(_described(layers))
    if layers.waiting and not (yes or as_json):
        require_user(folders)
        if not layers.flaw:
            confirm("Trust it?", "There is no terminal to ask on. To trust it, add --yes.")
        yes = True
    if is_given := yes and bool(layers.exists or layers.waiting):
        trust(folders, layers)
    if as_json:
        say_json(_view(layers_at(folders, cwd)))
    elif is_given:
        note("Trusted. It applies from each session's next turn.")


def take_back(folder: Path | None, yes: bool, as_json: bool) -> None:
    if yes:
        raise UsageError("--yes gives trust, and --revoke takes it back. Give one of them.")
    folders, cwd = Folders.from_environment(), working_folder(folder)
    was_trusted = revoke(folders, cwd)
    if as_json:
        say_json(_view(layers_at(folders, cwd)))
    else:
        say(
            "It is no longer trusted, from each session's next turn."
            if was_trusted
            else "It was not trusted."
        )


def _described(layers: Layers) -> str:
    if not layers.waiting:
        return layers.standing
    groups = ("\n  ".join([heading, *lines]) for heading, lines in in_full(layers).items())
    return "\n\n".join([layers.standing, *groups, CAUTION])


def _view(layers: Layers) -> dict[str, Any]:
    return {
        "path": str(layers.path),
        "repository": layers.repository,
        "exists": layers.exists,
        "digest": layers.digest if layers.exists else None,
        "trusted": layers.is_trusted and not layers.waiting,
        "waiting": [each._asdict() for each in layers.waiting],
    }
