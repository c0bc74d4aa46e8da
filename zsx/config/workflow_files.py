"""A workflow's TOML file: steps for subagents, whose prompts take inputs and earlier steps' results."""

import re
from collections.abc import Collection, Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from msgspec.structs import replace

from zsx.config.tables import Table
from zsx.config.toml_files import ConfigError, convert, dotted, parse, suggestion
from zsx.core.errors import UsageError
from zsx.core.text import one_line

MOST_STEPS = 100  # and inputs, and placeholders in one prompt
LONGEST_INPUT = 100_000
DIFF = "git.diff"
_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_-]{0,39}")
# `${{ inputs.x }}` is GitHub Actions' own. The singulars are matched so that they can be refused.
_PLACEHOLDER = re.compile(r"(\\)?(?<!\$)(\{\{ *((?:inputs?|steps?|git)\.[\w.-]+) *\}\})")
_QUOTED = re.compile(r"""\A(["'])((?:(?!\1).)*)\1\Z""", re.DOTALL)
_BARE = re.compile(r"(?<![\\$])\{\{([\w-]+)\}\}")


class Input(Table, frozen=True):
    description: str = ""
    default: str | None = None  # None: it must be given


class Step(Table, frozen=True):
    prompt: str
    role: str = "general"
    model: str | None = None
    needs: tuple[str, ...] = ()

    @property
    def uses(self) -> list[str]:
        return [match[3] for match in _PLACEHOLDER.finditer(self.prompt) if not match[1]]

    def filled(self, values: Mapping[str, str]) -> str:
        """In one pass, so that a value is never taken for a placeholder."""
        return _PLACEHOLDER.sub(lambda match: match[2] if match[1] else values[match[3]], self.prompt).strip()


class Workflow(Table, frozen=True):
    steps: dict[str, Step]
    description: str = ""
    inputs: dict[str, Input] = {}

    @property
    def uses_diff(self) -> bool:
        return any(DIFF in step.uses for step in self.steps.values())

    def with_defaults(self, given: Mapping[str, str]) -> dict[str, str]:
        """A value for every input."""
        for name, value in given.items():
            if name not in self.inputs:
                advice = suggestion(name, self.inputs) if self.inputs else "It takes none."
                raise UsageError(f'The workflow has no input "{one_line(name, 40)}". {advice}')
            if len(value) > LONGEST_INPUT:
                raise UsageError(
                    f"The input {name} is over {LONGEST_INPUT:,} characters. Put it in a file, and name that."
                )
        for name in self.missing(given):
            about = one_line(self.inputs[name].description).rstrip(".")
            raise UsageError(
                f"The input {name} is missing{f' ({about})' if about else ''}. Give --input {name}=VALUE."
            )
        return {name: given.get(name, each.default or "") for name, each in self.inputs.items()}

    def inputs_in(self, words: str) -> dict[str, str]:
        """`NAME=` starts a value. What comes before any is the first input's, a required one if there is one."""
        names = "|".join(["^[\\w-]+", *map(re.escape, self.inputs)])
        first, *rest = re.split(rf"(?<!\S)({names})=", words.strip())
        given = dict(zip(rest[::2], rest[1::2], strict=True))
        if first.strip():
            free = (name for name in (*self.missing({}), *self.inputs) if name not in given)
            if (name := next(free, None)) is None:
                raise UsageError(f'The workflow has no input left for "{one_line(first, 40)}". Leave it out.')
            given = {name: first} | given
        return {name: _QUOTED.sub(r"\2", value.strip()) for name, value in given.items()}

    def missing(self, given: Mapping[str, str]) -> list[str]:
        required = (name for name, each in self.inputs.items() if each.default is None)
        return [name for name in required if not given.get(name, "").strip()]


def parse_workflow(source: str, path: Path) -> Workflow:
    """Its steps come after their needs, which include the steps whose results they use."""
    data = parse(source, path)
    if not data.get("steps") or isinstance(data["steps"], list):
        raise ConfigError(path, 'has no named steps. Write each as [steps.NAME], with prompt = "…" under it.')
    workflow = convert(data, Workflow, path)
    for problem in _problems(workflow):
        raise ConfigError(path, problem)
    steps = {}
    for name, step in workflow.steps.items():
        used = (each.removeprefix("steps.") for each in step.uses if each.startswith("steps."))
        steps[name] = replace(step, needs=tuple(dict.fromkeys((*step.needs, *used))))
    try:
        TopologicalSorter({name: step.needs for name, step in steps.items()}).prepare()
    except CycleError as error:
        cycle = " → ".join(reversed(error.args[1]))
        raise ConfigError(path, f"its steps need each other in a cycle: {cycle}. Remove one need.") from None
    ordered: dict[str, Step] = {}
    while len(ordered) < len(steps):  # as near to the file's order as the needs allow
        name = next(n for n, step in steps.items() if n not in ordered and ordered.keys() >= {*step.needs})
        ordered[name] = steps[name]
    return replace(workflow, steps=ordered)


def _problems(workflow: Workflow) -> Iterator[str]:
    known: list[str] = []
    for table, names in (("inputs", workflow.inputs), ("steps", workflow.steps)):
        if len(names) > MOST_STEPS:
            yield f"has {len(names):,} {table}, and the limit is {MOST_STEPS}. Split it."
        for name in names:
            if not _NAME.fullmatch(name):
                key = dotted([table, one_line(name, 50)])
                yield f"{key}: a name is up to 40 letters, digits, - and _. Rename it."
            known.append(f"{table}.{name}")
    for name, step in workflow.steps.items():
        for problem in _step_problems(step, workflow.steps, [*known, DIFF]):
            yield f"steps.{name}.{problem}"
    used = {each for step in workflow.steps.values() for each in step.uses}
    for name in workflow.inputs:
        if f"inputs.{name}" not in used:
            yield f"no prompt uses inputs.{name}. Write {{{{inputs.{name}}}}} in one, or remove the input."


def _step_problems(step: Step, steps: Collection[str], known: Collection[str]) -> Iterator[str]:
    if not step.prompt.strip():
        yield "prompt is blank. Say what the subagent should do."
    for need in step.needs:
        if need not in steps:
            yield f'needs names the unknown step "{one_line(need, 50)}". {suggestion(need, steps)}'
    if len(uses := step.uses) > MOST_STEPS:
        yield f"prompt has over {MOST_STEPS} placeholders. Use fewer."
    bare = (word for word in _BARE.findall(step.prompt) if word in steps)
    for used in (*uses, *bare):
        if used not in known:
            advice = suggestion(f"steps.{used}" if used in steps else used[:80], known)
            yield f"prompt uses the unknown name {{{{{one_line(used, 80)}}}}}. {advice}"
