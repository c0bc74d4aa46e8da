"""The index, as a driver asks it about its agent's transcripts."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from zsx.config.folders import Folders
from zsx.config.settings import load_settings
from zsx.core.errors import ZsxError
from zsx.core.events import Record
from zsx.core.runtime import SessionRuntime
from zsx.drivers.transcripts import Sighting
from zsx.sessions.watching.liveness import Signs
from zsx.sessions.watching.watched import RECENT_MS, Stored, Watched
from zsx.sources.scribe import session_id
from zsx.sources.source import Presence
from zsx.store.index import Index
from zsx.store.log import now_ms


class IndexedTranscripts:
    def __init__(self, folders: Folders) -> None:
        self._folders = folders

    @cached_property
    def _watched(self) -> Watched:
        return Watched(self._folders, load_settings(self._folders.config_file), rebuilds=False)

    def look(self, agent: str, native_id: str, open_since: int = 0) -> Sighting | None:
        id = session_id(agent, native_id)

        def load(index: Index) -> list[Sighting]:
            return self._sightings(index, self._watched.stored(index, index.session(id)), open_since)

        with suppress(ZsxError):
            if agent in (watched := self._watched).registry.agents:
                if paths := [os.fsdecode(row[1]) for row in watched.using_index(lambda it: it.session(id))]:
                    watched.refresh(paths)
                if not (found := watched.using_index(load)):  # its file is new, or has moved
                    watched.refresh_briefly()
                    found = watched.using_index(load)
                return next(iter(found), None)
        return None

    def recent(self, agent: str) -> list[Sighting]:
        def load(index: Index) -> list[Sighting]:
            stored = self._watched.stored(index, index.sessions(since=now_ms() - RECENT_MS))
            return self._sightings(
                index, {id: it for id, it in stored.items() if it and it.trace.agent == agent}
            )

        with suppress(ZsxError):
            if agent in self._watched.registry.agents:
                self._watched.refresh_briefly()
                return self._watched.using_index(load)
        return []

    def read(self, session: SessionRuntime, after: int) -> Iterator[Record]:
        with suppress(ZsxError):
            yield from self._watched.read(session.id, after)

    def close(self) -> None:
        if "_watched" in vars(self):
            self._watched.close()

    def _sightings(
        self, index: Index, stored: dict[str, Stored | None], open_since: int = 0
    ) -> list[Sighting]:
        found = {id: each for id, each in stored.items() if each}
        signs = self._watched.signs({id: each.trace for id, each in found.items()})
        sure = {id: it.presence for id, it in signs.items() if it.presence and not it.presence.is_guess}
        if open_since:
            known = Presence(opened_at=open_since)
            signs |= {
                id: signs.get(id, Signs())._replace(presence=known) for id in found.keys() - sure.keys()
            }
        states = self._watched.made_true(index, [each.state for each in found.values()], signs)
        presences = (sure.get(state.id, Presence()) for state in states)
        return [Sighting(state, it.pid, bool(it.doing)) for state, it in zip(states, presences, strict=True)]
