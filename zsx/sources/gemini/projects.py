"""The folder that a session worked in. Its file holds only a hash of that."""

import hashlib
import os
import re
from collections.abc import Iterator

from zsx.sources.source import head_of, side_file

_HEAD = 1 << 18
_PATH = re.compile(r'(?<![\w./-])/[^"\\`\n]{1,300}')
_PATH_END = re.compile(r"[/\s:,;')]|\.(?:\s|$)|$")
_MOST_PATHS = 200


def hash_of(folder: str) -> str:
    return hashlib.sha256(folder.encode(errors="replace")).hexdigest()


def folder_of(transcript: str, project_hash: str) -> str:
    """Empty if nothing tells."""
    project = transcript.rpartition("/chats/")[0]
    if project and (marked := _text(f"{project}/.project_root").strip()):
        return marked
    home, slug = os.path.dirname(os.path.dirname(project)), os.path.basename(project)
    for folder, its_slug in _registered(home).items() if project else ():
        if its_slug == slug or hash_of(folder) in (project_hash, slug):
            return folder
    return next((folder for folder in _mentioned(transcript) if hash_of(folder) == project_hash), "")


def _registered(home: str) -> dict[str, str]:
    match side_file(f"{home}/projects.json"):
        case {"projects": dict(projects)}:
            return projects
    return {}


def _mentioned(transcript: str) -> Iterator[str]:
    """Whatever might be a folder in the paths that the session names. The hash picks the right one."""
    paths = list(dict.fromkeys(_PATH.findall(_text(transcript).replace("\\n", "\n"))))[:_MOST_PATHS]
    yield from dict.fromkeys(path[: end.start()] for path in paths for end in _PATH_END.finditer(path, 1))


def _text(path: str) -> str:
    return head_of(path, _HEAD).decode("utf-8-sig", "replace")
