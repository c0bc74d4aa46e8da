"""Puts a command in a systemd slice, where the user's limits on memory and CPU hold it."""

import os
import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence

from zsx.core.errors import UsageError

_NAME = re.compile(r"[A-Za-z0-9_.:]+(-[A-Za-z0-9_.:]+)*")  # each dash goes one level down
_LONGEST_NAME = 255 - len(".slice")
_OR_NONE = "start the session without a slice (see panes.slice in config.toml)"


def in_slice(command: Sequence[str], name: str, environment: Mapping[str, str]) -> list[str]:
    """A scope runs the command in place, so it keeps its pid, its terminal and its environment."""
    stem = name.removesuffix(".slice")
    if not _NAME.fullmatch(stem) or len(stem) > _LONGEST_NAME:
        raise UsageError(f'"{name[:80]}" cannot name a slice. Use letters, digits and single dashes.')
    program = shutil.which("systemd-run", path=environment.get("PATH", os.defpath))
    if program is None:
        raise UsageError(
            f"A slice needs systemd, and systemd-run is not installed. Install it, or {_OR_NONE}."
        )
    scope = ["--scope", "--quiet", "--collect", f"--slice={stem}.slice"]
    said = ""
    for manager in ("--user", "--system") if os.geteuid() == 0 else ("--user",):
        # From systemd 254 on there is a flag for keeping $NAME as it is; before, a scope always did.
        for verbatim in (["--expand-environment=no"], []):
            prefix = [program, manager, *scope, *verbatim, "--"]
            if (said := _refusal([*prefix, "true"], environment)) == "":
                return [*prefix, *command]
            if "expand-environment" not in said:
                break
    raise UsageError(
        f"systemd cannot make the slice {stem}.slice: {said}. "
        f"Start your user's manager with `loginctl enable-linger` and log in again, or {_OR_NONE}."
    )


def _refusal(trial: list[str], environment: Mapping[str, str]) -> str:
    try:
        done = subprocess.run(
            trial,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=10,
        )
    except (OSError, subprocess.TimeoutExpired):
        return "systemd-run did not answer"
    return (
        (" ".join(done.stderr.split()).rstrip(".")[-300:] or "it gave no reason") if done.returncode else ""
    )
