"""What may be saved, who may change what, and how twins merge."""

import os
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping

from msgspec.structs import replace

from zsx.core.errors import UsageError
from zsx.core.keys import MASK
from zsx.core.lesson_words import gist
from zsx.core.text import terminal_safe, valid_text
from zsx.core.values import LESSON_KINDS, Lesson

MAX_LENGTH = 600
_SHORTEST_KEY = 8
_MOST_DIGESTS = 20
_MYSQL = re.compile(r"(\b(?:mysql|mariadb)\b.{0,200}?) -p(?=\S{6})")
_SAID = re.compile(r" is:? (?=\S{8})(?=\S*\d)")  # "the password is …"
_JOINERS = "\u200c\u200d"  # unseen, but part of the spelling in some scripts


def plain(text: str) -> str:
    """On one line, and with nothing that a model would read and the user not see."""
    text = terminal_safe(valid_text(" ".join(text.split())))
    seen = (c for c in text if c in _JOINERS or unicodedata.category(c) not in ("Cc", "Cf"))
    return " ".join("".join(seen).split())


def clean_text(text: str) -> str:
    if len(text) > 20 * MAX_LENGTH or not 0 < len(text := plain(text)) <= MAX_LENGTH:
        raise UsageError(f"A lesson is a sentence or two, of 1 to {MAX_LENGTH} characters.")
    return text


def require_kind(kind: str) -> None:
    if kind not in LESSON_KINDS:
        raise UsageError(f"A lesson's kind is one of {', '.join(LESSON_KINDS)}.")


def holds_secret(text: str, key_variables: Iterable[str]) -> bool:
    """A mask counts, as it stands where one was."""
    from zsx.core.masking import Masker

    keys = [key for name in key_variables if len(key := os.environ.get(name, "").strip()) >= _SHORTEST_KEY]
    forms = (text, _MYSQL.sub(r"\1 password=", _SAID.sub("=", text)))
    return any(key in text for key in (MASK, *keys)) or any(Masker().text(form) != form for form in forms)


def refuse_secrets(texts: Iterable[str], key_variables: Collection[str]) -> None:
    if any(holds_secret(text, key_variables) for text in texts):
        raise UsageError(
            "That seems to hold a secret, so nothing was saved. Say where the secret is kept, not what it is."
        )


def is_the_users(lesson: Lesson) -> bool:
    return lesson.trust == "human" or lesson.follows_user or lesson.why_stale == "retired"


def require_models_right(lesson: Lesson) -> None:
    if is_the_users(lesson):
        did = (
            "retired" if lesson.why_stale == "retired" else "wrote" if lesson.trust == "human" else "verified"
        )
        raise UsageError(f"The user {did} lesson {lesson.id}, so only they can change it. Tell them.")


def renewed(lesson: Lesson, cites: dict[str, str], now: int) -> Lesson:
    """In use again, on the strength of these files."""
    changed_in = lesson.changed_in if cites == lesson.cites and lesson.status == "active" else {}
    lesson = replace(lesson, status="active", why_stale=None, replaced_by=None, reason="")
    earlier = [digest for digest in lesson.cites.values() if digest not in cites.values()]
    held_for = tuple(dict.fromkeys([*lesson.held_for, *earlier]))[-_MOST_DIGESTS:]
    return replace(lesson, cites=cites, held_for=held_for, changed_in=changed_in, used_at=now)


def changed_file(lesson: Lesson, digests: Mapping[str, str | None]) -> str | None:
    for path, digest in lesson.cites.items():
        if digests.get(path, digest) not in (digest, *lesson.held_for):
            return path
    return None


def contradicted(lesson: Lesson, by: str | None, reason: str = "") -> Lesson:
    return replace(lesson, status="contradicted", why_stale=None, replaced_by=by, reason=reason)


def merged(old: Lesson, new: Lesson, cites: dict[str, str]) -> Lesson:
    """`cites` are the old one's files as they are now."""
    lesson = replace(renewed(old, cites | new.cites, new.used_at), repeats=old.repeats + 1)
    if new.trust != "unverified":
        if old.trust == "human" and new.trust != "human":
            return lesson
        vouched = replace(lesson, text=new.text, trust=new.trust, verified_by=new.verified_by)
        # Said again in another repository, a lesson that follows the user must not be taken from the rest.
        return vouched if old.follows_user else replace(vouched, kind=new.kind)
    if old.trust == "verified" and old.status == "active" and cites == old.cites:
        return replace(lesson, cites=cites, changed_in=old.changed_in)  # as it was checked
    text = new.text if len(gist(new.text)) > len(gist(old.text)) else old.text
    session = old.session if text == old.text else new.session
    return replace(lesson, text=text, session=session, trust="unverified", verified_by=None)
