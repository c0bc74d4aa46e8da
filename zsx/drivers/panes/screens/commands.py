"""Which agent a command line runs, and the command line that resumes one of its conversations."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePath

from zsx.drivers.panes.screens.rules import CommandRules, agents, rules_for
from zsx.sources.process_table import command_of

# Programs that run another, and their options that take a value.
_WRAPPERS = {
    "env": ("-u", "--unset", "-C", "--chdir"),
    "npx": ("-p", "--package"),
    "bunx": ("-p", "--package"),
    "pnpx": (),
    "npm": (),
    "pnpm": (),
    "yarn": (),
    "bun": (),
    "nice": ("-n",),
    "nohup": (),
    "caffeinate": ("-t", "-w"),
}
_VERBS = ("exec", "dlx", "x", "run")
_READS_ARGUMENTS = re.compile(r"\$\{?[1-9@*#]|\b(shift|getopts|set --)(\s|$)")


def agent_of(arguments: Sequence[str]) -> str | None:
    if (at := _program_at(arguments)) is None:
        return None
    program = re.sub(r"(?<=\w)@[\w.^~-]+$", "", arguments[at].strip())  # a package's version
    return next((agent for agent in agents() if rules_for(agent).command.program.search(program)), None)


def resuming(agent: str | None, command: Sequence[str], native_id: str) -> list[str] | None:
    """None also for a command that runs the agent in some way of its own, such as a script."""
    at = _program_at(command)
    if at is None or agent is None or agent_of(command) != agent or native_id[:1] in ("", "-"):
        return None
    rules = rules_for(agent).command
    own = list(command[at + 1 :])
    if own[:1] == ["--"] and PurePath(command[0]).name == "npm":
        at, own = at + 1, own[1:]
    return [*command[: at + 1], *rules.resume, native_id, *_kept(own, rules)]


def resuming_by_script(agent: str, command: Sequence[str], script: str, native_id: str) -> list[str] | None:
    """For a shell script, given its text. None unless it hands all its arguments to the agent, unread."""
    code = re.sub(r"(?m)(^|\s)#.*", "", script.replace("\\\n", " "))
    handing = [line.partition('"$@"')[0].split() for line in code.splitlines() if '"$@"' in line]
    if len(handing) != 1 or _READS_ARGUMENTS.search(code.replace('"$@"', "")):
        return None
    words = [word.strip("\"'") for word in handing[0]]
    at = next((at for at, word in enumerate(words) if agent_of([word]) == agent), None)
    # With a prompt or a conversation of its own, it would not resume.
    if at is None or [*_kept(words[at + 1 :], rules_for(agent).command)] != words[at + 1 :]:
        return None
    resumed = resuming(agent, [words[at], *command[1:]], native_id)
    return resumed and [command[0], *resumed[1:]]


def _program_at(arguments: Sequence[str]) -> int | None:
    at = 0
    while at < len(arguments):
        if (with_value := _WRAPPERS.get(PurePath(arguments[at]).name)) is None:
            rest = command_of(list(arguments[at:]))
            return len(arguments) - len(rest) if rest else None
        at += 1
        while at < len(arguments) and (re.match(r"-|\w+=", arguments[at]) or arguments[at] in _VERBS):
            at += 2 if arguments[at] in with_value else 1
    return None


def _kept(words: list[str], rules: CommandRules) -> Iterator[str]:
    at = 0
    while at < len(words) and words[at] != "--":
        word, end = words[at], at + 1
        if word.startswith("-"):
            if "=" not in word and word not in rules.switches and not re.fullmatch(r"-\w{3,}", word):
                most = len(words) if word in rules.lists else min(end + 1, len(words))
                while end < most and not re.fullmatch(r"--?[\w-]*(=.*)?", words[end], re.DOTALL):
                    end += 1
            if word.partition("=")[0] not in rules.dropped:
                yield from words[at:end]
        elif rules.keeps_operand and word:
            yield word
        at = end
