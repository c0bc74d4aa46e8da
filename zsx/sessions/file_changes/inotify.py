"""Linux's file notification: one descriptor for all places, silent while nothing changes."""

import errno
import os
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from inotify_simple import INotify, flags

from zsx.sessions.file_changes.polling import leads_back

Place = tuple[str, bool]

_ARRIVED = flags.CREATE | flags.MOVED_TO
_LEFT = flags.DELETE | flags.MOVED_FROM
_ENTRIES = _ARRIVED | _LEFT | flags.ATTRIB
_CONTENTS = _ENTRIES | flags.MODIFY | flags.EXCL_UNLINK
_ITSELF_GONE = flags.MOVE_SELF | flags.UNMOUNT | flags.IGNORED
# The folder's parent tells when one of these stops being so.
_NOT_WATCHABLE = (errno.ENOENT, errno.ENOTDIR, errno.EACCES, errno.ELOOP, errno.ENAMETOOLONG)
_MOST_STEPS = 256  # links may form a loop


class _Step(NamedTuple):
    """A folder on the way to a place, and its entry that leads on, if that must be watched too."""

    folder: str
    entry: str | None


class _Watched:
    """One place's watch descriptors. Places may share one, under different spellings."""

    def __init__(self) -> None:
        self.way: dict[int, set[str | None]] = {}
        self.folders: dict[int, str] = {}


class Inotify:
    method = "inotify"

    def __init__(self, give_up: Callable[[Place], None]) -> None:
        """`give_up` is told of a place that cannot be watched, as when the system has no watches left."""
        self._give_up = give_up
        self._inotify = INotify()
        self._places: dict[Place, _Watched] = {}
        self._links: set[Place] = set()  # a link in a place is watched as a place of its own

    def fileno(self) -> int:
        return int(self._inotify.fileno())

    def close(self) -> None:
        self._inotify.close()

    def watch(self, place: Place) -> None:
        self._links.discard(place)
        self._watch(place)

    def _watch(self, place: Place) -> None:
        """Afresh, if it is watched already."""
        self._drop(place)
        watched = self._places[place] = _Watched()
        try:
            way = None
            while way != (way := _way_to(place[0])):  # it may change before its watches are in place
                for folder, entry in way:
                    self._watch_step(watched, folder, entry)
            if place not in self._links or _is_followed(*place):
                self._watch_tree(watched, *place)
        except (OSError, ValueError):
            self._abandon(place)

    def changes(self) -> set[str]:
        changed: set[str] = set()
        lost: set[Place] = set()
        for descriptor, mask, _, name in self._inotify.read(timeout=0):
            for place, watched in list(self._places.items()):
                entries = watched.way.get(descriptor)
                if mask & flags.Q_OVERFLOW or (entries and (name in entries or mask & _ITSELF_GONE)):
                    lost.add(place)
                elif (folder := watched.folders.get(descriptor)) is None:
                    continue
                elif name:
                    changed.add(path := os.path.join(folder, name))
                    if mask & flags.ISDIR:
                        if place[1] and not self._follow_folder(place, path, mask):
                            changed.add(place[0])
                    elif mask & _ARRIVED and os.path.islink(path):
                        self._watch_link((path, place[1]))
                elif mask & flags.MODIFY:  # the file that a link leads to
                    changed.add(folder)
                elif mask & _ITSELF_GONE and folder == place[0]:
                    lost.add(place)
                elif mask & flags.IGNORED:
                    del watched.folders[descriptor]
        for place in lost & self._places.keys():
            was_there = bool(self._places[place].folders)
            if place in self._links and not os.path.islink(place[0]):
                self._links.remove(place)
                self._drop(place)
            else:
                self._watch(place)
            if was_there or os.path.exists(place[0]):
                changed.add(place[0])
        return changed

    def _follow_folder(self, place: Place, path: str, mask: int) -> bool:
        """False if the place had to be given up."""
        watched = self._places[place]
        if mask & flags.MOVED_FROM:
            inside = path + os.sep
            moved = [key for key, folder in watched.folders.items() if (folder + os.sep).startswith(inside)]
            for descriptor in moved:
                del watched.folders[descriptor]
            self._release(moved)
        elif not mask & flags.DELETE:
            try:
                self._watch_tree(watched, path, recursive=True)
            except OSError:
                self._abandon(place)
                return False
        return True

    def _watch_step(self, watched: _Watched, folder: str, entry: str | None) -> None:
        descriptor = self._add(folder, flags.MOVE_SELF | (_ENTRIES if entry else 0))
        if descriptor is not None:
            watched.way.setdefault(descriptor, set()).add(entry)
        elif entry and os.access(folder, os.X_OK) and not os.access(folder, os.R_OK):
            raise PermissionError(folder)  # it can be passed through, and would never tell of a change

    def _watch_tree(self, watched: _Watched, top: str, recursive: bool) -> None:
        """Each folder is watched before it is listed, so nothing made meanwhile is missed."""
        folders = [top]
        while folders:
            folder = folders.pop()
            if (descriptor := self._add(folder, _CONTENTS)) is None:
                continue
            watched.folders[descriptor] = folder
            with suppress(OSError), os.scandir(folder) as entries:
                for entry in entries:
                    if entry.is_symlink():
                        self._watch_link((entry.path, recursive))
                    elif recursive and entry.is_dir():
                        folders.append(entry.path)

    def _watch_link(self, link: Place) -> None:
        if link not in self._places and link not in self._links:  # the latter may have been given up
            self._links.add(link)
            self._watch(link)

    def _add(self, folder: str, mask: int) -> int | None:
        try:
            return int(self._inotify.add_watch(folder, mask | flags.MASK_ADD))
        except OSError as error:
            if error.errno in _NOT_WATCHABLE:
                return None
            raise

    def _abandon(self, place: Place) -> None:
        self._drop(place)
        self._give_up(place)

    def _drop(self, place: Place) -> None:
        if watched := self._places.pop(place, None):
            self._release([*watched.way, *watched.folders])

    def _release(self, descriptors: list[int]) -> None:
        others = self._places.values()
        for descriptor in descriptors:
            if not any(descriptor in other.way or descriptor in other.folders for other in others):
                with suppress(OSError):  # it went with its folder
                    self._inotify.rm_watch(descriptor)


def _is_followed(link: str, recursive: bool) -> bool:
    return not os.path.isdir(link) or (recursive and not leads_back(link))


def _way_to(folder: str) -> list[_Step]:
    """From the root as far as it exists, through links.

    A removed folder says nothing of that while a file in it is open, so its parent is asked. Folders further
    up are watched only for being moved, or everything that happens in HOME would wake us.
    """
    here, names = os.sep, os.path.join(os.getcwd() if folder[:1] != os.sep else "", folder).split(os.sep)
    steps: list[_Step] = []
    while names and len(steps) < _MOST_STEPS:
        path = os.path.normpath(os.path.join(here, name := names.pop(0)))
        if target := _link_target(path):
            steps.append(_Step(here, name))
            here, names = os.sep if os.path.isabs(target) else here, [*target.split(os.sep), *names]
        elif os.path.isdir(path):
            steps.append(_Step(here, None))
            here = path
        else:
            steps.append(_Step(here, name))
            break
    parent, name = os.path.split(here)
    return [*steps, _Step(parent, name or None)]


def _link_target(path: str) -> str | None:
    with suppress(OSError):
        return os.readlink(path)
    return None
