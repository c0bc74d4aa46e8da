"""Which conversation each row belongs to, whether it is a copy, and what it spent."""

import re
from collections.abc import Iterable, Iterator

import msgspec
from msgspec import Struct, field

from zsx.core.usage import Tokens
from zsx.sources.claude import rows
from zsx.sources.claude.conversation import SYNTHETIC, Conversation
from zsx.sources.claude.rows import Message, Row, Usage
from zsx.sources.claude.titles import Titles
from zsx.sources.scribe import UNKNOWN_MODEL, Reader, Scribe, moment

_USUAL_WINDOW, _LONG_WINDOW = 200_000, 1_000_000
_SIDECHAIN = re.compile(rb'"isSidechain": ?true')
_NO_SIDECHAIN = b'"isSidechain":false'
_MODELS = b'"assistant"'
_USERS, _HEAD = b'"message":{"role":"user"', 600  # saves searching all of a tool's output
_USAGE, _TAIL = b'"output_tokens"', 2000  # a response may have been appended to a torn row
_LINKS_KEPT = 200
# No response holds more than this for the output that it reports.
_BYTES_PER_TOKEN, _BYTES_PER_BLOCK = 12, 100
_TITLES = ("custom-title", "ai-title", "summary")


class _Strand(Struct, omit_defaults=True):
    talk: Conversation = field(default_factory=Conversation)
    has_replied: bool = False  # with a response of its own, so that any copied history is over
    is_copying: bool = False  # the latest row names another session
    long_model: str = ""  # known to run with the long context window
    request: str | None = None  # the latest, with its usage so far
    usage: Usage | None = None
    is_undercounted: bool = False  # its output count is still that of the stream's start


class ClaudeReader(Reader, omit_defaults=True):
    session: str  # by the path, until a row has settled it
    agent: str = ""  # in a subagent's own file
    strands: dict[str, _Strand] = field(default_factory=dict)
    links: dict[str, str] = field(default_factory=dict)  # the latest inline rows: uuid -> thread
    titles: Titles = field(default_factory=Titles)
    queued_at: int = 0  # the first prompt of a headless run is queued ahead of any history that it copies
    in_forks_context: bool = False  # a forked subagent starts with its parent's last response
    is_marked_fork: bool = False
    may_skip: bool = False  # nothing that the usage depends on is left in the other rows

    def skim(self, lines: Iterable[bytes], out: Scribe) -> Iterator[bytes]:
        """`find` is quicker than `in`, which first tries the bytes as a number."""
        rest = iter(lines)
        while not self.may_skip and (row := next(rest, None)):
            yield row
        # Every row of an inline subagent is needed, as a link in the chain that tells it from the others.
        needed = [
            row
            for row in rest
            if (
                (len(row) < _TAIL or row.find(_USERS, 0, _HEAD) < 0 or row.rfind(_USAGE, -_TAIL) >= 0)
                and row.find(_MODELS) >= 0
            )
            or (row.find(_NO_SIDECHAIN) < 0 and self._is_inline(row))
        ]
        if needed and not self._count(needed, out):
            yield from needed

    def _is_inline(self, row: bytes) -> bool:
        return not self.agent and _SIDECHAIN.search(row) is not None

    def _count(self, lines: list[bytes], out: Scribe) -> bool:
        """All at once, if they are finished responses of this conversation's own, and of its model."""
        strand, is_agent, model = self.strands[""], bool(self.agent), out.thread.model
        if out.pad.current or strand.is_undercounted or self.in_forks_context or self.is_marked_fork:
            return False
        request, usage, own = strand.request, strand.usage, (None, self.session)
        requests, times, tokens = [], [], []
        for line in lines:
            try:
                record = rows.response_row_of(line)
            except (ValueError, RecursionError):
                if self._only_quotes(line):
                    continue
                return False
            message = record.message
            if (
                record.is_sidechain != is_agent
                or record.request_session_id not in own
                or message.model != model
                or message.usage.rounds()
            ):
                return False
            if message.id != request:
                request, usage = message.id, message.usage
                requests.append(request)
                times.append(record.timestamp)
                tokens.append(usage.tokens())
            elif message.usage != usage:
                return False
        if requests and not (all(requests) and out.count(requests, times, tokens)):
            return False
        strand.request, strand.usage = request, usage
        return True

    def _only_quotes(self, row: bytes) -> bool:
        """Other kinds of row hold a response too, as the record of a request does."""
        try:
            return rows.kind_of(row) != "assistant" and not self._is_inline(row)
        except (ValueError, RecursionError):
            return False

    def feed(self, row: bytes, out: Scribe) -> None:
        usage_only = out.usage_only
        record = rows.row_of(row)
        if record.type not in rows.CONVERSATION:
            self._bookkeeping(record, row, out)
            return
        key = self._key(record) if record.is_sidechain and not self.agent else ""
        if key != out.pad.current:
            out.switch(key)
        strand, message = self.strands.get(key), record.message
        out.time(record.timestamp)
        strand = strand or self._begin(key, record, out)
        if not strand.has_replied:
            self._date(strand, record, out)
        may_be_copy = record.request_session_id or record.forked_from or not strand.has_replied
        if is_copy := may_be_copy and self._is_copy(record, out):
            out.inherited()
        if record.type == "assistant" and message and message.model != SYNTHETIC:
            self._spend(strand, record, message, out)
            if not (strand.has_replied or is_copy or strand.is_copying):
                strand.has_replied = True
                self.may_skip = self.may_skip or not key
        if not usage_only:
            strand.talk.take(record, out)
            if not (key or self.agent):
                self.titles.follow(record, strand.talk.first_command, out)

    def _bookkeeping(self, record: Row, row: bytes, out: Scribe) -> None:
        if record.type == "progress" and record.is_sidechain and record.parent_uuid in self.links:
            self._key(record)
        elif record.type == "fork-context-ref":
            self.in_forks_context = True
        elif record.type == "queue-operation":
            if not (main := self.strands.get("")):
                self.queued_at = self.queued_at or moment(record.timestamp)
            elif not out.usage_only:
                out.switch("")
                main.talk.take_queued(record, out)
        elif record.type in _TITLES:
            if not (out.usage_only or self.agent):
                out.switch("")
                self.titles.take(msgspec.json.decode(row, type=rows.Label), out)
        elif not rows.is_bookkeeping(record.type):
            out.unknown(record.type)

    def _key(self, record: Row) -> str:
        """In 1.x a subagent's rows lie among its session's, and only their parents tell whose they are."""
        key = record.agent_id or self.links.get(record.parent_uuid or "")
        if not key:
            is_first = not self.links or (record.type == "user" and not record.parent_uuid)
            key = (record.uuid or "sidechain") if is_first else next(reversed(self.links.values()))
        self.links[record.uuid or key] = key
        if len(self.links) > _LINKS_KEPT:
            del self.links[next(iter(self.links))]
        return key

    def _begin(self, key: str, record: Row, out: Scribe) -> _Strand:
        thread, main = out.thread, self.strands.get("")
        if not self.strands:
            self.session = rows.session_of(self.session, record)
        # A file that opens with a sidechain belongs to the session that its rows name.
        session = (record.session_id or self.session) if key and not main else self.session
        thread.native_id, thread.cwd = session, record.cwd or ""
        thread.begun_at = max(out.pad.at, out.pad.threads[""].begun_at if key else self.queued_at)
        if agent := key or self.agent:
            thread.native_id, thread.owner = rows.subagent_id(session, agent), session or None
        strand = self.strands[key] = _Strand(Conversation(session))
        if key and main and not out.usage_only:
            thread.title = main.talk.calls.claim(key, record)
        return strand

    def _date(self, strand: _Strand, record: Row, out: Scribe) -> None:
        """History that was copied unmarked counts where it is oldest, so a copy must begin after it."""
        thread, was_copying = out.thread, strand.is_copying
        thread.cwd = thread.cwd or record.cwd or ""
        strand.is_copying = bool(record.session_id) and record.session_id != strand.talk.session
        if strand.is_copying or was_copying:
            thread.begun_at = max(thread.begun_at, out.pad.at + strand.is_copying)
        if strand.is_copying and not thread.owner:
            thread.parent = record.session_id

    def _is_copy(self, record: Row, out: Scribe) -> bool:
        thread = out.thread
        origin = (record.forked_from and record.forked_from.session_id) or record.request_session_id
        if origin and origin != self.session:
            thread.parent, self.is_marked_fork = None if thread.owner else origin, True
            thread.begun_at = max(thread.begun_at, 0 if thread.has_spent else out.pad.at)
            return True
        if self.in_forks_context:
            self.in_forks_context = record.type != "user"
            return self.in_forks_context
        return self.is_marked_fork and out.pad.at < self.queued_at

    def _spend(self, strand: _Strand, record: Row, message: Message, out: Scribe) -> None:
        thread, request, usage = out.thread, message.id or record.request_id or record.uuid, message.usage
        # Only the next response shows that the last one's count has stopped growing.
        if strand.is_undercounted and strand.request != request and thread.has_spent:
            out.usage(None, thread.model or UNKNOWN_MODEL, Tokens(), incomplete=True)
        if message.model and message.model != thread.model:
            out.model(message.model)
        model = thread.model or UNKNOWN_MODEL
        if usage is None:
            if not request or request != strand.request:
                out.usage(None, model, Tokens(), incomplete=True)
            strand.request, strand.usage, strand.is_undercounted = request, None, False
            return
        if record.requested_model:
            strand.long_model = model if record.requested_model.endswith("[1m]") else ""
        rounds = [(each.model or model, each.tokens()) for each in usage.rounds()]
        for number, (asked, tokens) in enumerate(rounds or [(model, usage.tokens())]):
            if tokens.prompt > _USUAL_WINDOW and asked == model and "claude" in model:
                strand.long_model = model
            key = f"{request} {number}" if request and number else request
            out.usage(key, asked, tokens, window=_LONG_WINDOW if asked == strand.long_model else None)
        strand.request, strand.usage = request, usage
        most_bytes = _BYTES_PER_BLOCK + _BYTES_PER_TOKEN * (usage.output_tokens or 0)
        strand.is_undercounted = message.stop_reason is None and len(message.content) > most_bytes
