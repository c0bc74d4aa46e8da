"""Plain calls of the commands that are run most. typer would double the time that they take.

Anything out of the ordinary, a mistake too, is left to typer.
"""

import gc
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import NamedTuple, cast, get_args

USUAL_HITS = 50


class _Call(NamedTuple):
    words: list[str]
    options: dict[str, list[str]]  # a flag has no values

    def has(self, flag: str) -> bool:
        return flag in self.options

    def every(self, option: str) -> list[str]:
        return self.options.get(option, [])

    def last(self, option: str) -> str | None:
        return next(reversed(self.every(option)), None)


def run_directly(arguments: list[str]) -> bool:
    """False when it has done nothing."""
    if not arguments or arguments[0] not in _COMMANDS:
        return False
    run, flags, valued = _COMMANDS[arguments[0]]
    call = _parsed(arguments[1:], flags, valued)
    return call is not None and run(call)


def _parsed(arguments: list[str], flags: Collection[str], valued: Collection[str]) -> _Call | None:
    call, rest = _Call([], {}), iter(arguments)
    for argument in rest:
        name, is_joined, joined = argument.partition("=")
        if argument in flags:
            call.options[argument] = []
        elif name in valued and (value := joined if is_joined else next(rest, None)) is not None:
            call.options.setdefault(name, []).append(value)
        elif argument.startswith("-"):
            return None
        else:
            call.words.append(argument)
    return call


@contextmanager
def _importing() -> Iterator[None]:
    """All that an import makes stays, so collecting it, now or at exit, is wasted."""
    gc.disable()
    yield
    gc.freeze()
    gc.set_threshold(20_000)  # reading makes many objects, and hardly any cycles
    gc.enable()


def _inbox(call: _Call) -> bool:
    with _importing():
        from zsx.cli.answering import print_inbox
    if not call.words:
        print_inbox(call.has("--json"))
    return not call.words


def _ls(call: _Call) -> bool:
    with _importing():
        from zsx.cli.browsing import list_sessions
    if not call.words:
        list_sessions(call.has("--all"), call.has("--json"))
    return not call.words


def _open(call: _Call) -> bool:
    if is_plain := len(call.words) == 1:
        gc.disable()  # the app turns it back on once it has painted
        from zsx.cli.screen import open_app

        open_app(call.words[0])
    return is_plain


def _search(call: _Call) -> bool:
    with _importing():
        from zsx.cli.searching import print_hits
        from zsx.sessions.prefixes import NoSuchSessionError
        from zsx.sessions.searching.asking import Scope
    if call.words:
        scope = Scope(call.every("--agent"), call.every("--project"), call.last("--session"))
        try:
            print_hits(" ".join(call.words), scope, USUAL_HITS, call.has("--json"))
        except NoSuchSessionError:  # another machine may have it
            return False
    return bool(call.words)


def _status(call: _Call) -> bool:
    with _importing():
        from zsx.cli.status import print_status
    if not call.words:
        print_status(call.last("--format"), call.has("--json"))
    return not call.words


def _usage(call: _Call) -> bool:
    with _importing():
        from zsx.cli.usage import Query, report_usage
        from zsx.sessions.usage_report import Grouping
    by = cast(Grouping, (call.every("--by") or ["day"])[-1])
    if is_plain := not call.words and by in get_args(Grouping) and by != "hour":
        days = call.last("--since"), call.last("--until")
        query = Query(by, *days, call.every("--agent"), call.every("--project"))
        report_usage(query, call.has("--json"), call.has("--csv"))
    return is_plain


_COMMANDS: dict[str, tuple[Callable[[_Call], bool], Collection[str], Collection[str]]] = {
    "inbox": (_inbox, ["--json"], []),
    "ls": (_ls, ["--json", "--all"], []),
    "open": (_open, [], []),
    "search": (_search, ["--json"], ["--agent", "--project", "--session"]),
    "status": (_status, ["--json"], ["--format"]),
    "usage": (_usage, ["--json", "--csv"], ["--by", "--since", "--until", "--agent", "--project"]),
}
