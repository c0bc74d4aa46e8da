"""The one API that front ends use: commands go in here, and events come out of `queue`."""

import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from zsx.agent.configuration import layers_at, settings_near
from zsx.agent.options import WorkerOptions
from zsx.config.agents import acp_agent
from zsx.config.endpoints import require_key, resolve
from zsx.config.folders import Folders
from zsx.config.settings import Settings
from zsx.core import commands as cmd
from zsx.core import events as ev
from zsx.core.driven import NATIVE, kind_for
from zsx.core.errors import UsageError, ZsxError
from zsx.core.fold import fold
from zsx.core.gaps import kept_spans
from zsx.core.reviews import reviewer_id
from zsx.core.runtime import SessionRuntime
from zsx.core.text import one_line
from zsx.core.values import Mode
from zsx.sessions.event_queue import Moved, TurnEventQueue
from zsx.sessions.inputs import checked, project_folder
from zsx.sessions.prefixes import whole_id
from zsx.sessions.refusals import check_command, refuse_subagent, refuse_watched
from zsx.sessions.twins import finding as twins
from zsx.sessions.watching.marks import add_mark, apply_marks
from zsx.sessions.workers.locks import is_locked, lock_file
from zsx.sessions.workers.recovery import recover, recover_if_abandoned
from zsx.store.checkpoints import load_all_runtimes, load_runtime
from zsx.store.database import StoreError
from zsx.store.journal import Journal, new_id
from zsx.store.log import END, Log, MissingSessionError

if TYPE_CHECKING:
    from zsx.agent.lessons import LessonBook
    from zsx.sessions.watching.spending import Spending
    from zsx.sessions.watching.watched import Watched
    from zsx.sessions.workers.delivery import Delivery
    from zsx.sessions.workers.links import Links
    from zsx.store.lesson_index import LessonIndex


class Sessions:
    def __init__(self, folders: Folders, options: WorkerOptions | None = None) -> None:
        self.folders = folders
        self.log = Log(folders.database)
        self.queue = TurnEventQueue()
        self._options = options or WorkerOptions()
        self._workers: Links | None = None
        self._mutex = threading.Lock()
        self._lesson_index: LessonIndex | None = None
        self._watched: Watched | None = None
        self.started_in: Path | None = None  # None: the current folder
        self.is_monitored = False  # a monitor keeps the index current, so nothing here waits for it
        self.on_progress: Callable[[int, int], object] | None = None  # files read, of how many

    @property
    def workers(self) -> "Links":
        from zsx.sessions.workers.links import Links

        with self._mutex:
            self._workers = self._workers or Links(self.folders, self.log, self.queue.put, self._options)
            return self._workers

    @property
    def watched(self) -> "Watched":
        if self._watched is None:
            from zsx.sessions.watching.watched import Watched

            self._watched = Watched(self.folders, self.settings(), rebuilds=not self.is_monitored)
        return self._watched

    def apart(self) -> "closing[Sessions]":
        """The same sessions on connections of their own, for a thread that the app must never wait for."""
        other = self._another()
        other.is_monitored, other.started_in = self.is_monitored, self.started_in
        return closing(other)

    def _another(self) -> "Sessions":
        return Sessions(self.folders)

    def reopen_watched(self) -> None:
        """For when the settings have changed."""
        if watched := self._watched:
            self._watched = None
            watched.close()

    def refresh(self, *, usage_only: bool = False) -> None:
        """Take in what other agents have written."""
        if not self.is_monitored:
            self.watched.refresh(usage_only=usage_only, on_progress=self.on_progress)

    def agent_label(self, name: str) -> str:
        """What people call the agent."""
        agent = self.watched.registry.agents.get(name)
        return agent.source.label if agent else name

    def take_warning(self) -> str | None:
        return self._watched.take_warning() if self._watched else None

    def settings(self, cwd: Path | None = None) -> Settings:
        """For a turn in `cwd`; or else for the front end as a whole, by the repository that it was started in."""
        return layers_at(self.folders, cwd).settings if cwd else settings_near(self.folders, self.started_in)

    def check_model(self, model: str, cwd: Path | None = None, agent: str = NATIVE) -> None:
        """Raise now what would otherwise fail the turn, while the user still holds the prompt."""
        if agent == NATIVE:
            require_key(resolve(self.settings(cwd), model).provider)
        else:
            acp_agent(self.settings(cwd).agents, agent).require_program()

    def check_ready(self, state: SessionRuntime, model: str = "") -> None:
        """A worker that is there already has keys of its own, and says so if it lacks one."""
        if state.id and is_locked(self.folders, state.id):
            if not state.is_driven:
                resolve(self.settings(Path(state.cwd)), model or state.model)
        elif state.kind != "pane":
            self.check_model(
                model or state.model, Path(state.cwd), state.agent if state.is_driven else NATIVE
            )

    def create(self, cwd: Path, model: str, mode: Mode, title: str = "", agent: str = NATIVE) -> str:
        """For another agent, `model` is one of its own, or empty for its default."""
        self.check_model(model, cwd := project_folder(cwd), agent)
        session = new_id()
        self._append(session, ev.SessionStarted(str(cwd), model, mode, title, kind_for(agent), agent))
        return session

    def send(self, session: str, command: cmd.Command) -> "Delivery":
        """To the session's one worker, which is started if need be. It does not wait for it.

        A command that is not taken comes out of `queue` as Undelivered.
        """
        if cmd.starts_work(command := checked(command)) and not is_locked(self.folders, session):
            self.settings()  # a fault in them is raised here, and starts no worker
        check_command(self.log, self.require_session(session), command)
        return self.workers.send(session, command)

    def on_their_way(self, session: str) -> list[cmd.Command]:
        return self.workers.on_their_way(session)

    def finish_sending(self) -> list["Delivery"]:
        """Before leaving. Gives those that were not taken in time."""
        return self.workers.finish_sending()

    def shut_down(self, sessions: Collection[str]) -> None:
        """End their turns, jobs and workers, and wait for that."""
        for session in sessions:
            self.send(session, cmd.Shutdown())
        for session in sessions:
            with self.workers.stopped(session):
                pass

    def put_on_screen(self, session: str) -> None:
        if session or self._workers:
            self.workers.put_on_screen(session)

    def host_of(self, session: str) -> str | None:
        """The other machine that it is on."""
        return None

    def hosts(self, session: str) -> bool:
        """Whether this process is running the session."""
        return self._workers is not None and self._workers.hosts(session)

    def find(self, prefix: str, *, in_haste: bool = False) -> str:
        """`in_haste` leaves a watched session as far as the index has it, for a monitor to bring up to date."""
        return whole_id(self, prefix, in_haste)

    def runtime(self, session: str, at: int = END) -> SessionRuntime:
        if not self.is_own(session):
            return self._watched_runtime(session, at)
        if (state := self.logged_runtime(session, at)).is_driven:
            twins.complete(self, state, at)
        return state

    def logged_runtime(self, session: str, at: int = END) -> SessionRuntime:
        """Of one of zsx's own, as its log alone has it: without what a driven session's twins add."""
        state = load_runtime(self.log, session, at)
        if at == END and self._recovered(state):
            state = load_runtime(self.log, session)
        state.owner = state.owner and self.log.owner(session)
        self._recount([state])
        return state

    def own_runtimes(self) -> list[SessionRuntime]:
        states = [
            load_runtime(self.log, state.id) if self._recovered(state) else state
            for state in load_all_runtimes(self.log)
        ]
        self._recount(states)
        return states

    def runtimes(self, *, since: int = 0, hidden_too: bool = False) -> list[SessionRuntime]:
        """Every session, newest first, without its messages. `since` leaves out old watched ones."""
        self.refresh()
        watched = self.watched.runtimes(since=since)
        hidden = apply_marks(self.log, watched)
        rows = twins.as_rows(self, self.own_runtimes(), watched, since)
        states = [state for state in rows if hidden_too or state.id not in hidden]
        return sorted(states, key=lambda state: state.updated_at, reverse=True)

    def spending(self, since: int = 0, until: int = END) -> list["Spending"]:
        """Of hidden sessions too. Both ends are taken to the quarter hour."""
        from zsx.sessions.twins.counting import spending_of

        self.refresh(usage_only=True)
        return self.watched.using_index(lambda index: spending_of(self, index, since, until), usage_only=True)

    def is_own(self, session: str) -> bool:
        """Whether the session's or subagent's events are in zsx's log."""
        return self.log.holds(session)

    def require_session(self, session: str) -> SessionRuntime:
        """Refuses a watched one and a subagent. It gives the session as it began, not its present model or folder."""
        if not self.is_own(session):
            refuse_watched(self._watched_runtime(session))
        refuse_subagent(state := load_runtime(self.log, session, 1), "Give")
        return state

    def read(self, session: str, after: int = 0, to: int = END) -> Iterator[ev.Record]:
        return self._keeper(session).read(session, after, to)

    def records(self, state: SessionRuntime) -> Iterator[ev.Record]:
        """The conversation as it stands, with the messages that close the turn of a watched agent that died."""
        seq = 0
        for after, to in kept_spans(state.gaps, 0, state.seq):
            for record in self.read(state.id, after, to):
                seq = record.seq
                yield record
        yield from (record for record in state.messages if record.seq > seq)

    def messages_before(self, session: str, seq: int, limit: int) -> list[ev.Record]:
        return self._keeper(session).messages_before(session, seq, limit)

    def messages_after(self, session: str, seq: int, limit: int) -> list[ev.Record]:
        return self._keeper(session).messages_after(session, seq, limit)

    def rename(self, session: str, title: str) -> None:
        if not (title := one_line(title, 200)):
            raise UsageError("A title cannot be empty. Give a word or two.")
        self._append(session, ev.SessionRenamed(title))

    def mark_read(self, session: str, to: int = 0) -> None:
        self._append(session, ev.SessionRead(to))

    def set_attention(self, session: str, event: ev.AttentionRaised | ev.AttentionCleared) -> None:
        self._append(session, event)

    def archive(self, session: str, reason: str) -> None:
        """End the session. A new prompt takes it up again."""
        if not self.is_own(session):
            self._append(session, ev.SessionEnded(reason))
            return
        self.require_session(session)
        with self.workers.stopped(session):
            journal = Journal(self.log, session, self.queue.put)
            recover(journal)
            journal.record(ev.SessionEnded(reason))

    def remove(self, session: str) -> None:
        """A watched session is only hidden, and so are a driven one's twins."""
        if not self.is_own(session):
            self._append(session, ev.SessionHidden())
            return
        import shutil

        from zsx.sessions.searching.indexing import forget

        self.require_session(session)
        with self.workers.stopped(session):
            for twin in twins.held_by(self, session):
                self._append(twin, ev.SessionHidden())
            self.log.remove(session)
            self.queue.put(Moved(session, None))
            shutil.rmtree(self.folders.job_output(session), ignore_errors=True)
            lock_file(self.folders, session).unlink(missing_ok=True)
        with suppress(StoreError):  # the next search does it too
            forget(self.folders, session)

    def lessons(self, cwd: Path) -> "LessonBook":
        from zsx.agent.lessons import LessonBook
        from zsx.store.lesson_index import LessonIndex

        with self._mutex:
            self._lesson_index = self._lesson_index or LessonIndex(self.log)
        return LessonBook(self.log, cwd, lambda: self.settings(cwd), self._lesson_index)

    def bring_up_to_date(self, state: SessionRuntime) -> None:
        """With what is counted outside its own log: lessons, and the reviews of another agent's session."""
        if not state.is_native and self.is_own(reviewer := reviewer_id(state.id)):
            state.reviews = self.runtime(reviewer).reviews
        with suppress(ZsxError):  # those that it logged last will do
            if Path(state.cwd).is_absolute() and not state.owner:
                (book := self.lessons(Path(state.cwd))).mark_stale()
                state.lessons = book.counts()

    def count_lessons(self, state: SessionRuntime) -> None:
        if not state.is_native or not Path(state.cwd).is_dir():
            return
        (book := self.lessons(Path(state.cwd))).mark_stale()
        if (counts := book.counts()) != state.lessons:
            self._append(state.id, ev.LessonsCounted(counts))

    def close(self) -> None:
        """Stop every turn and job that this process runs, leaving each session ready to go on."""
        if self._workers:
            self._workers.close()
        self.reopen_watched()
        if self._lesson_index:
            self._lesson_index.close()
        self.log.close()

    def _recount(self, states: list[SessionRuntime]) -> None:
        """An import counts what no other session does, and its original may have come or gone since."""
        if imports := [state for state in states if state.parent and not (state.owner or state.forked_at)]:
            from zsx.sessions.watching.tallying import recount

            with suppress(StoreError):  # the log must open without the index
                self.watched.using_index(lambda index: recount(index, self.log, imports), usage_only=True)

    def _keeper(self, session: str) -> "Log | Watched":
        return self.log if self.is_own(session) else self.watched

    def _watched_runtime(self, session: str, at: int = END) -> SessionRuntime:
        if (state := self.watched.runtime(session)) is None:
            raise MissingSessionError(session)
        if at < state.seq:
            return fold(session, self.watched.read(session, to=at))
        apply_marks(self.log, [state])
        state.owner = state.owner and twins.row_of(self, state.owner)
        return state

    def learn_keys(self) -> None:
        """For a command that needs no settings otherwise. A broken config must not stop it."""
        with suppress(UsageError):
            self.settings()

    def _append(self, session: str, event: ev.StoredEvent) -> None:
        if isinstance(event, ev.AttentionRaised | ev.SessionRenamed | ev.SessionEnded):
            self.learn_keys()
        if isinstance(event, ev.SessionStarted) or self.is_own(session):
            self.queue.put(self.log.append(session, [event])[0])
        else:
            refuse_subagent(state := self._watched_runtime(session), "Give")
            mark = add_mark(self.log, state, event)
            self.queue.put(Moved(session, mark.seq, "watched"))

    def _recovered(self, state: SessionRuntime) -> bool:
        session = state.owner or state.id
        if state.open_pane:  # it outlives a worker, and gets another
            if is_unfollowed := not is_locked(self.folders, session):
                with suppress(ZsxError):
                    self.workers.send(session, cmd.FollowPane()).wait()
            return is_unfollowed
        if not (state.needs_worker or state.orphans):
            return False
        return recover_if_abandoned(self.log, self.folders, session, self.queue.put)
