"""A relay's board, on a thread, and each change to it as messages for the client."""

import threading
import time
from collections.abc import Callable, Collection
from contextlib import ExitStack, closing

import msgspec
from msgspec.structs import replace

from zsx.core.errors import ZsxError, explained
from zsx.core.events import Record
from zsx.core.runtime import LATEST_MESSAGES, Live, SessionRuntime, StreamingReply
from zsx.sessions.board import Board
from zsx.sessions.host import Sessions
from zsx.sessions.json_lines import encode
from zsx.sessions.machines import wire
from zsx.sessions.machines.taking import standing
from zsx.sessions.watcher import Watcher
from zsx.sessions.watching.monitor import Monitor

Tell = Callable[[wire.FromRelay], None]
_FRAME_S = 1 / 20
_STEPS_S = 1.0  # how often the mere steps of sessions that are not shown are sent
_AT_ONCE = 25


class Feed:
    def __init__(self, open_sessions: Callable[[], Sessions], tell: Tell) -> None:
        self._open_sessions, self._tell = open_sessions, tell
        self._wanted = ""
        self._is_stopping = False
        self._woken = threading.Event()
        self._told: dict[str, object] = {}  # each session's standing
        self._stepped: set[str] = set()
        self._stepped_at = 0.0
        self._thread = threading.Thread(target=self._run, name="zsx-feed", daemon=True)
        self._thread.start()

    def show(self, session: str) -> None:
        self._wanted = session
        self._woken.set()

    def stop(self) -> None:
        self._is_stopping = True
        self._woken.set()
        self._thread.join(2)  # it may be writing to a client that no longer reads

    def _run(self) -> None:
        trouble = None
        while not self._is_stopping:
            try:
                with ExitStack() as stack:
                    self._follow(stack.enter_context(closing(self._open_sessions())), stack)
            except Exception as error:
                if trouble != (trouble := explained(error)):
                    self._tell(wire.Warned(trouble))
                time.sleep(wire.PULSE_S)

    def _follow(self, sessions: Sessions, stack: ExitStack) -> None:
        sessions.is_monitored, sessions.queue.on_first = True, self._woken.set
        board = Board(sessions)
        monitor = Monitor(sessions.folders, sessions.settings(), sessions.queue.put)
        for each in (Watcher(sessions, board, lambda: None), monitor):
            each.start()
            stack.callback(each.stop)
        monitor.want_history()
        self._told.clear()
        shown, has_said_all = None, False
        while not self._is_stopping:
            self._woken.clear()
            is_all = monitor.has_given_all and not has_said_all
            frame = board.drain()
            changed = frame.touched
            if shown is None or shown.id != self._wanted:
                shown = _Shown(self._wanted, sessions, board, self._tell)
            shown.send(has_changed=bool(changed))
            self._list(board, changed | (board.sessions.keys() - self._told.keys()), is_all)
            has_said_all |= is_all
            for failure in frame.failures:
                self._tell(wire.Warned(failure))
            time.sleep(_FRAME_S)
            self._woken.wait(_STEPS_S if self._stepped or not has_said_all else None)

    def _list(self, board: Board, changed: Collection[str], is_all: bool) -> None:
        rows = board.sessions
        self._stepped = {id for id in (*self._stepped, *changed) if id in rows}
        due = {id for id in self._stepped if self._told.get(id) != standing(rows[id])}
        if time.monotonic() - self._stepped_at >= _STEPS_S:
            due, self._stepped_at = set(self._stepped), time.monotonic()
        self._stepped -= due
        states = sorted((rows[id] for id in due), key=lambda state: state.updated_at, reverse=True)
        self._told |= {state.id: standing(state) for state in states}
        for start in range(0, len(states), _AT_ONCE):
            bare = (replace(state, messages=[], live=Live()) for state in states[start : start + _AT_ONCE])
            self._tell(wire.Listed([msgspec.Raw(encode(state)) for state in bare]))
        if (gone := [id for id in self._told if id not in rows]) or is_all:
            self._told = {id: told for id, told in self._told.items() if id in rows}
            self._tell(wire.Listed([], gone, is_all))


class _Shown:
    """Sends only what the client lacks of the session that it shows."""

    def __init__(self, id: str, sessions: Sessions, board: Board, tell: Tell) -> None:
        self.id, self._sessions, self._board, self._tell = id, sessions, board, tell
        self._state: SessionRuntime | None = None
        self._sent = b""  # but for its messages
        self._story: object = None
        self._after = 0
        self._reply: StreamingReply | None = None
        self._said: tuple[int, int, str | None] = (0, 0, None)
        self._outputs: tuple[dict[str, str], dict[str, str]] | None = None

    def send(self, *, has_changed: bool) -> None:
        if self.id and (has_changed or self._state is None):
            try:
                self._send_state(self._board.get(self.id))
            except ZsxError:  # it is gone, as the list says
                return
        if self._state:
            self._send_live(self._state)

    def _send_state(self, state: SessionRuntime) -> None:
        if self._state is None:
            self._sessions.put_on_screen(state.owner or state.id)
            self._sessions.bring_up_to_date(state)
        self._state, bare = state, replace(state, messages=[], live=Live())
        if self._sent != (encoded := encode(bare)):
            after = self._after if self._story == (story := (state.epoch, state.rewound_at)) else 0
            bare.messages = self._messages(state, max(after, state.rewound_at))
            self._tell(wire.Opened(bare, after))
            self._sent, self._story, self._after = encoded, story, state.seq

    def _messages(self, state: SessionRuntime, after: int) -> list[Record]:
        """A board holds only those that it has folded, or that close the turn of an agent that died."""
        held = state.messages
        if not (held and held[0].seq <= after):
            before = held[0].seq if held else state.seq + 1
            held = [*self._sessions.messages_before(state.id, before, LATEST_MESSAGES), *held]
        return [record for record in held[-LATEST_MESSAGES:] if record.seq > after]

    def _send_live(self, state: SessionRuntime) -> None:
        live, reply = state.live, state.live.reply or StreamingReply()
        is_new = live.reply is not self._reply or self._outputs is None
        texts, thoughts, _ = (0, 0, None) if is_new else self._said
        said, outputs = (
            (len(reply.text), len(reply.reasoning), reply.calling),
            (live.tool_output, live.job_output),
        )
        if is_new or said != self._said or outputs != self._outputs:
            words = "".join(reply.text[texts:]), "".join(reply.reasoning[thoughts:])
            new = (None, None) if outputs == self._outputs else outputs
            self._tell(wire.Streamed(state.id, is_new, *words, reply.calling, *new))
            self._reply, self._said, self._outputs = live.reply, said, (dict(outputs[0]), dict(outputs[1]))
