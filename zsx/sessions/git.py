"""The one place that runs git for a session."""

import os
import signal
import subprocess
import tempfile
import threading
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from zsx.core.errors import ZsxError
from zsx.core.text import one_line

# The other GIT_ variables point git at another repository or index, or change what it prints.
_KEPT = ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM", "GIT_EXEC_PATH", "GIT_SSH_COMMAND")
# How these start. A checkout may have to fetch, as with LFS.
_KEPT_AS_USER = (*_KEPT, "GIT_CONFIG_", "GIT_SSH", "GIT_SSL_", "GIT_LFS_", "GIT_ASKPASS", "GIT_PROXY_")
_SET = {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "GIT_LITERAL_PATHSPECS": "1", "LC_ALL": "C"}
_SET_AS_USER = {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0"}
_ALWAYS = {"core.fsmonitor": "false"}  # a repository's own config could name a program


class GitError(ZsxError):
    """git is missing, or could not do it."""


class NoRepositoryError(GitError):
    pass


def git(
    folder: Path | str,
    *arguments: str,
    ok: Collection[int] = (0,),
    config: Mapping[str, str] | None = None,
    limit: int = -1,
    seconds: float = 60,
    as_user: bool = False,
) -> bytes:
    """What git prints, or its first `limit` bytes. An exit status that is not `ok` is an error. It blocks.

    `as_user` leaves the environment as the user's own filters and hooks expect it.
    """
    command = next(word for word in arguments if not word.startswith("-"))
    where, doing = one_line(str(folder), 200), f"`git {command}`"
    with (
        tempfile.TemporaryFile() as errors,
        _start(folder, arguments, config or {}, errors.fileno(), as_user) as child,
    ):
        timer = threading.Timer(seconds, _stop, [child])
        timer.daemon = True
        timer.start()
        try:
            assert child.stdout is not None
            output = child.stdout.read(limit)
            if len(output) == limit or child.wait() in ok:
                return output
        finally:
            timer.cancel()
            _stop(child)
        errors.seek(0)
        said = one_line(errors.read(4000).decode(errors="replace").replace("fatal: ", ""), 400).rstrip(".")
    if child.returncode == -signal.SIGTERM:
        raise GitError(
            f"{doing} took over {seconds:g} seconds in {where}. Run `git status` there to see why."
        )
    if "not a git repository" in said:
        raise NoRepositoryError(f"{where} is not in a git repository. Run `git init` there to make one.")
    cause = said or f"exit status {child.returncode}"
    raise GitError(f"{doing} failed in {where}: {cause}. Mend that, and try again.")


def git_text(folder: Path | str, *arguments: str, ok: Collection[int] = (0,), seconds: float = 60) -> str:
    """Without the last newline. A path in it is as the system has it, so it may not be UTF-8."""
    return os.fsdecode(git(folder, *arguments, ok=ok, seconds=seconds)).removesuffix("\n")


def _start(
    folder: Path | str, arguments: tuple[str, ...], config: Mapping[str, str], errors: int, as_user: bool
) -> subprocess.Popen[bytes]:
    kept, fixed = (_KEPT_AS_USER, _SET_AS_USER) if as_user else (_KEPT, _SET)
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GIT_") or name.startswith(kept)
    }
    options = []
    for number, (key, value) in enumerate((_ALWAYS | dict(config)).items()):
        if "=" in key:  # `-c` would split it in the wrong place
            environment[f"ZSX_GIT_{number}"] = value
            options.append(f"--config-env={key}=ZSX_GIT_{number}")
        else:
            options += ["-c", f"{key}={value}"]
    if not os.path.isdir(folder):  # noqa: PTH112 - pathlib raises where it may not look
        raise GitError(f"The folder {one_line(str(folder), 200)} is gone. Put it back, and try again.")
    try:
        return subprocess.Popen(
            ["git", *options, *arguments],
            cwd=folder,
            env=environment | fixed,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=errors,
            start_new_session=True,  # away from the terminal, where it could ask for a password
        )
    except OSError as error:
        if isinstance(error, FileNotFoundError) and error.filename == "git":
            raise GitError("git is not installed. Install it, or put its folder on PATH.") from None
        where = one_line(str(folder), 200)
        raise GitError(f"git cannot run in {where}: {error.strerror}. Check the permissions.") from None


def _stop(child: subprocess.Popen[bytes]) -> None:
    """With SIGTERM, on which git removes its lock files."""
    if child.poll() is None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGTERM)
