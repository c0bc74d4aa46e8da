"""Putting hooks into agents' files and taking them out. Nothing else in zsx writes in an agent's folder."""

import codecs
import hashlib
import os
import stat
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from zsx.config.files import SETTINGS_MB, UnfitFileError, read_whole
from zsx.config.folders import Folders
from zsx.config.replacing import replace_file
from zsx.core.errors import UsageError, ZsxError
from zsx.sources.edits import unified_diff
from zsx.sources.hooks.agents import Agent, agents
from zsx.sources.hooks.hook_files import Commands, UnfitError, interpreter
from zsx.sources.hooks.switches import why_inactive

State = Literal["installed", "missing", "stale", "inactive", "unneeded", "absent", "unreadable"]


class Status(NamedTuple):
    agent: str
    state: State
    file: str
    detail: str


class Change(NamedTuple):
    """What a file holds and what it is to hold. None is no file."""

    agent: Agent
    before: bytes | None
    after: bytes | None

    @property
    def is_needed(self) -> bool:
        return self.before != self.after

    def diff(self) -> str:
        texts = (_text(data) or "" for data in (self.before, self.after))
        old, new = (self.agent.kind.shown(text).replace("\r\n", "\n") for text in texts)
        return unified_diff(str(self.agent.file), old, new) if self.is_needed else ""


class _Origin(msgspec.Struct):
    """How things stood before an install. It is filed under what the install wrote, so an edit outdates it."""

    backup: str | None
    new_folders: list[str]


def hook_statuses(folders: Folders) -> list[Status]:
    """For each agent that can have hooks. It raises nothing."""
    statuses = []
    for agent in agents().values():
        try:
            state, detail = _state(agent, folders)
        except ZsxError as error:
            state, detail = "unreadable", str(error)
        statuses.append(Status(agent.name, state, str(agent.file), detail))
    return statuses


def _state(agent: Agent, folders: Folders) -> tuple[State, str]:
    fix = f"Run `zsx hooks install {agent.name}`."
    if has_hooks(agent):
        if (change := plan_install(agent, folders)).is_needed:
            return "stale", f"they are incomplete, or were installed by another zsx. {fix}"
        if reason := why_inactive(agent, _text(change.before) or ""):
            return "inactive", reason
        return "installed", str(agent.file)
    if not os.path.isdir(agent.folder):
        return "absent", f"there is no {agent.folder}"
    if not agent.needs_hooks:
        return "unneeded", f"{agent.label} says itself when it waits"
    return "missing", f"a session that waits for approval shows as working. {fix}"


def wants_hooks(agent: Agent) -> bool:
    """Also one that needs none but has them, so that they are kept current."""
    return os.path.isdir(agent.folder) and (agent.needs_hooks or has_hooks(agent))


def has_hooks(agent: Agent) -> bool:
    """A file that does not name zsx's command need not even be valid."""
    data = _read(agent.file)
    return data is not None and b"zsx hooks " in data and _edited(agent, data, None) != data


def plan_install(agent: Agent, folders: Folders) -> Change:
    before = _read(agent.file)
    return Change(agent, before, _edited(agent, before, Commands.of(agent.name, str(folders.signals))))


def plan_uninstall(agent: Agent, folders: Folders) -> Change:
    before = _read(agent.file)
    if not has_hooks(agent):
        return Change(agent, before, before)
    if origin := _origin(agent, before, folders):
        return Change(agent, before, _read(Path(origin.backup)) if origin.backup else None)
    return Change(agent, before, _edited(agent, before, None))


def require_runnable() -> None:
    """The hooks are silent, so one that could never start has to be caught here."""
    if subprocess.run([*interpreter(), "-c", "import psutil, zsx"], capture_output=True).returncode:
        raise ZsxError(
            f"{interpreter()[0]} finds zsx only through PYTHONPATH or the current folder, and hooks use "
            "neither. Install zsx with pipx, uv or pip."
        )


def apply(change: Change, folders: Folders) -> Path | None:
    """Returns the backup, if there was a file."""
    agent, before, after = change
    if _read(agent.file) != before:
        raise ZsxError(f"{agent.file} has changed since the preview, and was left alone. Try again.")
    path = Path(os.path.realpath(agent.file))  # it may be a link into a dotfiles repository
    if before is not None and not path.stat().st_mode & stat.S_IWUSR:
        raise ZsxError(f"{path} is read-only, and was left alone. Make it writable, and try again.")
    origin, had_hooks = _origin(agent, before, folders), has_hooks(agent)
    try:
        folders.data.mkdir(parents=True, exist_ok=True, mode=0o700)
        _backups(folders).mkdir(exist_ok=True, mode=0o700)
        backup = None if before is None else _back_up(agent, before, folders)
        if not had_hooks:
            new_folders = [str(folder) for folder in path.parents if not folder.exists()]
            origin = _Origin(str(backup) if backup else None, new_folders)
        if after is None:
            path.unlink()
            with suppress(OSError):  # the agent has put something of its own there
                for folder in origin.new_folders if origin else ():
                    os.rmdir(folder)
        else:
            if origin and _edited(agent, after, None) != after:
                replace_file(_origin_file(agent, after, folders), msgspec.json.encode(origin))
            path.parent.mkdir(parents=True, exist_ok=True)
            replace_file(path, after)
    except OSError as error:
        raise ZsxError(
            f"{agent.file} was left alone: cannot write {error.filename or path}: {error.strerror}. "
            "Check the folder and the disk."
        ) from error
    return backup


def _read(path: Path) -> bytes | None:
    try:
        return read_whole(path, SETTINGS_MB)
    except FileNotFoundError:
        return None
    except UnfitFileError as error:
        raise UsageError(f"{path} {error.problem}") from error
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}. Check the file.") from error


def _text(data: bytes | None) -> str | None:
    return None if data is None else data.decode("utf-8-sig")


def _edited(agent: Agent, data: bytes | None, commands: Commands | None) -> bytes | None:
    """With hooks that run the commands, or with none of ours."""
    try:
        text = agent.kind.added(_text(data), commands) if commands else agent.kind.removed(_text(data))
        mark = codecs.BOM_UTF8 if data and data.startswith(codecs.BOM_UTF8) else b""
        return None if text is None else mark + text.encode()
    except UnicodeDecodeError as error:
        raise UsageError(f"{agent.file} is not UTF-8. Save it as UTF-8, and try again.") from error
    except UnicodeEncodeError as error:
        raise UsageError("The path of zsx or of its data is not UTF-8. Rename that folder.") from error
    except UnfitError as error:
        raise UsageError(f"{agent.file} {error}, and try again.") from error


def _backups(folders: Folders) -> Path:
    return folders.data / "backups"


def _back_up(agent: Agent, data: bytes, folders: Folders) -> Path:
    prefix = f"{agent.name}-{time.strftime('%Y%m%d-%H%M%S')}-"
    descriptor, name = tempfile.mkstemp(f"-{agent.file.name}", prefix, _backups(folders))
    os.close(descriptor)
    replace_file(Path(name), data)
    return Path(name)


def _origin_file(agent: Agent, installed: bytes, folders: Folders) -> Path:
    return _backups(folders) / f".{hashlib.sha256(bytes(agent.file) + installed).hexdigest()}"


def _origin(agent: Agent, installed: bytes | None, folders: Folders) -> _Origin | None:
    try:
        origin = msgspec.json.decode(
            _origin_file(agent, installed or b"", folders).read_bytes(), type=_Origin
        )
    except (OSError, msgspec.DecodeError):
        return None
    return origin if origin.backup is None or os.path.isfile(origin.backup) else None
