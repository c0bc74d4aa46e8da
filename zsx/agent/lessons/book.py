"""The lessons that apply in one folder, and all that can be done to them."""

import os
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from zsx.agent.lessons import rules
from zsx.agent.lessons.choosing import DAY_MS, Match, ranked, task_terms
from zsx.agent.lessons.files import Checkout
from zsx.config.endpoints import key_variables
from zsx.config.settings import Settings
from zsx.core import events as ev
from zsx.core.errors import Refusal, UsageError
from zsx.core.lesson_words import gist, path_terms, says_the_same, text_terms
from zsx.core.text import one_line, valid_text
from zsx.core.values import Lesson, LessonCounts, LessonKind, LessonSource, LessonTrust
from zsx.store.journal import new_id
from zsx.store.lesson_index import LessonIndex, head
from zsx.store.log import LESSONS, Log, now_ms

_PATIENCE_S = 20
_STATUS_ORDER = ("active", "stale", "contradicted")


class LessonBook:
    """`edit`, `verify`, `retire` and `forget` are the user's acts; `confirm` and `contradict` are a model's."""

    def __init__(
        self,
        log: Log,
        cwd: Path,
        settings: Callable[[], Settings] = Settings,
        index: LessonIndex | None = None,
    ) -> None:
        self._log = log
        self._settings = settings
        self._index = index or LessonIndex(log)
        self._checkout = Checkout(cwd)
        self._repository = self._checkout.repository

    @property
    def version(self) -> int:
        """Grows whenever any lesson changes."""
        return head(self._log)

    def lessons(self) -> list[Lesson]:
        """Newest first."""
        return list(map(self._seen_here, self._index.all(self._repository)))

    def vouched(self) -> list[Lesson]:
        """Those that are human or verified, whatever their status."""
        return self._index.vouched(self._repository)

    def with_ids(self, ids: Collection[str]) -> list[Lesson]:
        """In the order given, without those that were forgotten."""
        found = {lesson.id: lesson for lesson in self._index.with_ids(self._repository, ids)}
        return [self._seen_here(found[id]) for id in ids if id in found]

    def find(self, id_or_prefix: str) -> Lesson:
        return self._seen_here(self._stored(id_or_prefix))

    def counts(self) -> LessonCounts:
        counts = Counter[str]()
        for status, trust, kind, number in self._index.tally(self._repository, self._checkout.name):
            if status == "changed":
                counts.update(active=-number, stale=number)
            else:
                counts.update(dict.fromkeys(("total", status, trust, kind), number))
        return LessonCounts(**counts)

    def matches(self, task: str, most: int = 150) -> list[Match]:
        """Active lessons, those that bear most on the task first."""
        return self._ranked(task_terms(task), most)

    def about(self, paths: Iterable[str], limit: int = 5) -> list[Lesson]:
        """Active, unverified lessons that cite or name these files."""
        inside = [valid_text(path) for path in map(self._checkout.relative, paths) if path]
        terms = dict.fromkeys(term for path in inside for term in path_terms(path))
        named = (lesson for lesson, relevance in self._ranked(list(terms), 1000) if relevance)
        found = {lesson.id: lesson for lesson in (*self._index.citing(self._repository, inside), *named)}
        return [lesson for lesson in found.values() if lesson.trust == "unverified"][:limit]

    def add(
        self,
        text: str,
        kind: LessonKind,
        *,
        trust: LessonTrust = "unverified",
        session: str | None = None,
        cites: Sequence[str] = (),
        replaces: str | None = None,
        source: LessonSource | None = None,
    ) -> Lesson:
        """Save a lesson. One that is known already is merged with, and keeps its id."""
        text, now = self._checked(text, kind, cites), now_ms()
        source = source or ("user" if trust == "human" else "remember")
        new = Lesson(
            "", text, kind, self._repository, session, "active", trust, self._checkout.citations(cites)
        )
        new = replace(new, source=source, created_at=now, used_at=now)
        if trust == "verified":
            new = replace(new, verified_by="review" if source == "review" else "user")

        def decide() -> list[Lesson]:
            old = self._stored(replaces) if replaces else None
            if old and trust != "human":
                rules.require_models_right(old)
            twin = self._twin(text)
            if old and twin and twin.id == old.id and twin.text != text:
                twin = None  # the writer says that they differ
            if twin and twin.trust == "human" == trust and gist(twin.text) != gist(text):
                twin = None  # the user's added word may be the point
            lesson = self._merged(twin, new, old) if twin else replace(new, id=self._new_id())
            return [lesson, rules.contradicted(old, lesson.id)] if old and old.id != lesson.id else [lesson]

        return self._save(decide)

    def edit(
        self,
        id: str,
        text: str | None = None,
        kind: LessonKind | None = None,
        cites: Sequence[str] | None = None,
    ) -> Lesson:
        """It becomes the user's own, and active. Another that says the same gives way to it."""

        def decide() -> list[Lesson]:
            old = self._stored(id)
            words = self._checked(old.text if text is None else text, kind or old.kind, cites or ())
            files = self._files_now(old) if cites is None else self._checkout.citations(cites, old.cites)
            lesson = replace(self._renewed(old, files), text=words, kind=kind or old.kind)
            lesson = replace(lesson, trust="human", verified_by=None)
            lesson = lesson if words == old.text else replace(lesson, held_for=())
            if not lesson.follows_user or cites:
                is_from_elsewhere = old.repository != self._repository and cites is None
                lesson = replace(
                    lesson, repository=self._repository, cites={} if is_from_elsewhere else files
                )
                lesson = lesson if old.repository == self._repository else replace(lesson, changed_in={})
            twin = self._twin(words, besides=old.id)
            if twin and twin.status == "active" and (lesson.follows_user or not twin.follows_user):
                return [lesson, rules.contradicted(twin, lesson.id, "Merged.")]
            return [lesson]

        return self._save(decide)

    def verify(self, id: str) -> Lesson:
        """The user vouches for the lesson as its files now stand."""

        def change(old: Lesson) -> Lesson:
            lesson = self._renewed(old, self._files_now(old))
            return lesson if old.trust == "human" else replace(lesson, trust="verified", verified_by="user")

        return self._change(id, change)

    def retire(self, id: str) -> Lesson:
        return self._change(id, lambda old: replace(old, status="stale", why_stale="retired", reason=""))

    def forget(self, id: str) -> Lesson:
        lesson = self.find(id)
        self._log.append(LESSONS, [ev.LessonForgotten(lesson.id)], durable=True)
        return lesson

    def confirm(self, id: str, text: str | None = None) -> Lesson:
        """A later review has checked it."""

        def change(old: Lesson) -> Lesson:
            if old.status != "active" or text not in (None, old.text):
                raise UsageError(
                    f"Lesson {old.id} has changed or is not active, so only the user can verify it."
                )
            if old.trust != "unverified":
                return old
            return replace(self._renewed(old, self._files_now(old)), trust="verified", verified_by="review")

        return self._change(id, change)

    def contradict(self, id: str, reason: str = "") -> Lesson:
        """A model found it wrong. `add(replaces=)` saves a replacement too, and links it."""
        self._refuse_secrets([reason := rules.plain(reason[:10_000])])

        def change(old: Lesson) -> Lesson:
            rules.require_models_right(old)
            return rules.contradicted(old, old.replaced_by, one_line(reason, rules.MAX_LENGTH))

        return self._change(id, change)

    def mark_stale(self) -> None:
        """Take out of use what is long unused or cites a changed file, and bring back what cites a restored one."""
        if not (seq := self.version):
            return
        here, days = self._checkout.name, self._settings().lessons.stale_after_days
        known = self._index.cited_files(self._repository, here)
        files = list(self._checkout.reread(known))
        digests = {file.path: file.digest for file in (*known, *files)} if files else {}

        def decide() -> list[Lesson]:
            changes = {}
            for lesson in self._index.citing(self._repository, [file.path for file in files]):
                if (path := rules.changed_file(lesson, digests)) != lesson.changed_in.get(here):
                    others = {
                        at: file for at, file in lesson.changed_in.items() if at != here and Path(at).is_dir()
                    }
                    changes[lesson.id] = replace(lesson, changed_in=others | ({here: path} if path else {}))
            cutoff = now_ms() - days * DAY_MS
            for lesson in self._index.unused_since(self._repository, cutoff) if days else ():
                reason = f"Unused for {days} days."
                changes[lesson.id] = replace(lesson, status="stale", why_stale="unused", reason=reason)
            for lesson in self._index.stale_though_used_since(self._repository, cutoff) if days else ():
                if lesson.why_stale == "unused":  # by a clock that was ahead, or a shorter setting
                    changes[lesson.id] = rules.renewed(lesson, lesson.cites, lesson.used_at)
            return list(changes.values())

        self._write(decide, durable=False)
        self._index.note_files(here, files, seq)

    def mark_used(self, lessons: Iterable[Lesson]) -> None:
        """At most twice a day for each, so that most turns write nothing."""
        due = now_ms() - DAY_MS // 2
        if ids := tuple(lesson.id for lesson in lessons if lesson.used_at < due):
            self._log.append(LESSONS, [ev.LessonsUsed(ids)])

    def close(self) -> None:
        self._index.close()

    def _ranked(self, terms: Sequence[str], most: int) -> list[Match]:
        return ranked(self._index, self._repository, self._checkout.name, terms, most, now_ms())

    def _seen_here(self, lesson: Lesson) -> Lesson:
        if lesson.status == "active" and (path := lesson.changed_in.get(self._checkout.name)):
            return replace(lesson, status="stale", why_stale="changed", reason=f"{path} has changed.")
        return lesson

    def _stored(self, id_or_prefix: str) -> Lesson:
        prefix = valid_text(id_or_prefix.strip()[:100])
        found = self._index.starting_with(self._repository, prefix) if prefix else []
        if len(found) == 1:
            return found[0]
        if found:
            raise UsageError(f"{len(found)} lessons have an id that starts with {prefix}. Give more of it.")
        shown = f" {one_line(prefix)}" if len(prefix) <= 9 and prefix.startswith("l") else " with that id"
        raise UsageError(f"There is no lesson{shown} here. Use the id that `zsx lessons` shows.")

    def _checked(self, text: str, kind: LessonKind, cites: Sequence[str]) -> str:
        rules.require_kind(kind)
        text = rules.clean_text(text)
        self._refuse_secrets([text, *cites])
        return text

    def _refuse_secrets(self, texts: Iterable[str]) -> None:
        rules.refuse_secrets(texts, key_variables(self._settings()))

    def _new_id(self) -> str:
        while self._index.holds(id := new_id("l")[:9]):
            pass
        return id

    def _twin(self, text: str, besides: str = "") -> Lesson | None:
        terms = text_terms(text) or [""]
        alike = self._index.sharing(self._repository, terms, (len(terms) + 1) * 2 // 3)
        twins = [lesson for lesson in alike if lesson.id != besides and says_the_same(lesson.text, text)]
        return min(
            twins, key=lambda twin: (twin.text != text, _STATUS_ORDER.index(twin.status)), default=None
        )

    def _merged(self, twin: Lesson, new: Lesson, replaced: Lesson | None) -> Lesson:
        if new.trust != "human":
            if rules.is_the_users(twin) and self._seen_here(twin).status == "active":
                return twin
            rules.require_models_right(twin)
            for successor in self.with_ids([twin.replaced_by or ""]):
                if successor.status == "active" and not (replaced and replaced.id == successor.id):
                    rules.require_models_right(successor)
                    raise UsageError(
                        f"Lesson {twin.id} said that, and {successor.id} replaced it."
                        f" If {successor.id} is wrong, say that this one replaces it."
                    )
            if twin.status == "contradicted" and not (replaced and replaced.id == twin.replaced_by):
                raise UsageError(
                    f"Lesson {twin.id} said that, and was found wrong. Tell the user if it holds."
                )
        if twin.repository != self._repository:
            new = replace(new, cites={})  # they would be looked for in the other repository
        lesson = rules.merged(twin, new, self._files_now(twin))
        return self._renewed(lesson, lesson.cites)

    def _files_now(self, lesson: Lesson) -> dict[str, str]:
        return self._checkout.present(lesson.cites) if lesson.repository == self._repository else lesson.cites

    def _renewed(self, lesson: Lesson, cites: dict[str, str]) -> Lesson:
        others = {at: path for at, path in lesson.changed_in.items() if at != self._checkout.name}
        return rules.renewed(replace(lesson, changed_in=others), cites, now_ms())

    def _change(self, id: str, change: Callable[[Lesson], Lesson]) -> Lesson:
        return self._save(lambda: [change(self._stored(id))])

    def _save(self, decide: Callable[[], list[Lesson]]) -> Lesson:
        return self._seen_here(self._write(decide, durable=True)[0])

    def _write(self, decide: Callable[[], list[Lesson]], *, durable: bool) -> list[Lesson]:
        """Decide again whenever another writer got in between."""
        deadline = time.monotonic() + _PATIENCE_S
        while time.monotonic() < deadline:
            seq, lessons = self.version, decide()
            stored = self._index.with_ids(self._repository, [lesson.id for lesson in lessons[:1]])
            if lessons == stored:
                return lessons
            with suppress(Refusal):
                self._log.append(LESSONS, list(map(ev.LessonSaved, lessons)), durable=durable, if_head=seq)
                return lessons
            time.sleep(os.urandom(1)[0] / 50_000)
        raise Refusal("Other sessions keep changing the lessons, so nothing was saved. Try again.")
