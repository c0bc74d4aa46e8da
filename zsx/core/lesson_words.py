"""The words of a lesson: which it is found by, and whether two lessons say the same."""

import re
from functools import lru_cache

from zsx.core.values import Lesson


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_FILLERS = _words(
    "a an the this that these those it its is are be been do does please always should must shall will "
    "we you i our your my me us here also just really very simply to for of in on at by with and"
)
_CLAUSE_STARTS = _words("before after when if unless until because")
# One of these more or less can turn a lesson round.
_DECISIVE = _CLAUSE_STARTS | _words(
    "not no none nor neither nothing nobody nowhere without except only but or avoid skip stop ban forbid "
    "rarely seldom sometimes instead rather wrong false longer formerly was were deprecated obsolete broken "
    "off out disable disabled fail fails forbidden banned optional from non hardly"
)
_NEGATIONS = re.compile(r"\b(?:never|cannot|can't|(?:do|does|should|must|is|are)n'?t)\b")
_ASIDES = re.compile(
    r"\b(?:(?:in|for) this (?:project|repo|repository|codebase)|make sure|be sure|remember to)\b"
)
# Those scripts have no spaces. Their range is slow to compile, so that is left to its first use.
_TERM = r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]{2,40}"
_FILE = re.compile(r"(?<![\w./-])[\w./-]{1,200}[./]\w{1,40}")
_ENDING = re.compile(r"(?<=[a-z]{3})(?:ing|ed|es|(?<!s)s|e)$")
_DOUBLED = re.compile(r"(?<=[a-z]{2})([a-z])\1$")
_CAPITAL = re.compile(r"(?<=[\s`]-)[A-Z]|(?<=[a-z] )A\b")  # -D is not -d, and plan A is no article
_AROUND = "\"'`“”‘()"


@lru_cache(4096)
def _stem(word: str) -> str:
    if word in ("uses", "using", "used"):
        return "use"
    return _DOUBLED.sub(r"\1", _ENDING.sub("", word)) if word.isalpha() else word


def _plain(text: str) -> str:
    return _ASIDES.sub("", _NEGATIONS.sub("not", text.casefold().replace("’", "'")))


def path_terms(path: str) -> list[str]:
    """A file is found by its whole path, and by its name."""
    path = path.casefold().removeprefix("./")
    return [f"/{path}", f"/{path.rpartition('/')[2]}"]


def text_terms(text: str) -> list[str]:
    """Each once: the files that it names, then its words in order."""
    files = [term for path in _FILE.findall(text) for term in path_terms(path)]
    words = (it for it in re.findall(_TERM, _plain(text)) if it not in _FILLERS and it not in _DECISIVE)
    return list(dict.fromkeys([*files, *map(_stem, words)]))


def lesson_terms(lesson: Lesson) -> set[str]:
    """The empty term stands for a text with no other, so that its twin is found too."""
    cited = (term for path in lesson.cites for term in path_terms(path))
    return {*(text_terms(lesson.text) or [""]), *cited}


def _clauses(text: str) -> list[list[str]]:
    clauses: list[list[str]] = [[]]
    for written in _plain(_CAPITAL.sub(r"^\g<0>", text)).split():
        word = written.lstrip(_AROUND).rstrip(f"{_AROUND}.,;:!") or written
        if word in _CLAUSE_STARTS:
            clauses.append([])
        if word not in _FILLERS:
            clauses[-1].append(word if word in _DECISIVE else _stem(word))
        if written[-1] in ",;" and clauses[-1] and clauses[-1][0] in _CLAUSE_STARTS:
            clauses.append([])
    return [clause for clause in clauses if clause]


def gist(text: str) -> list[str]:
    """Its words without the filling. "Before x, y" has the same as "y before x"."""
    clauses = _clauses(text)
    if len(clauses) == 2 and clauses[0][0] in _CLAUSE_STARTS:
        clauses.reverse()
    return [word for clause in clauses for word in clause] or [text.casefold()]


def says_the_same(one: str, other: str) -> bool:
    """A word that is swapped or moved may change the sense, so only a few added ones are passed over."""
    short, long = sorted((gist(one), gist(other)), key=len)
    if short == long:
        return True
    # The decisive words of other languages are not known.
    is_english = all(
        text.isascii() and {"the", "with", "before"} & set(text.lower().split()) for text in (one, other)
    )
    if not is_english or len(short) < 0.8 * len(long):
        return False
    rest = short[::-1]
    for word in long:
        if rest and word == rest[-1]:
            rest.pop()
        elif not word.isalpha() or word in _DECISIVE:
            return False
    return not rest
