"""Random edits, outside changes, rewinds and undos, against a model that keeps a copy of everything."""

import itertools
import tempfile
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from zsx.config.folders import Folders
from zsx.core import events as ev
from zsx.core.errors import Refusal
from zsx.core.file_history import FileHistory
from zsx.sessions.host import Sessions
from zsx.sessions.rewinding import apply_rewind, plan_rewind, plan_undo, prompts_of
from zsx.tools.saving import announcement, missing_folders, save

NAMES = ("a", "d/b")
name, way_on = st.sampled_from(NAMES), st.sampled_from(["stop", "skip", "force"])
step = st.one_of(
    st.tuples(st.just("edit"), name),
    st.tuples(st.just("edit"), name),
    st.tuples(st.just("meddle"), name),
    st.tuples(
        st.just("rewind"), st.integers(0, 5), st.sampled_from(["conversation", "files", "both"]), way_on
    ),
    st.tuples(st.just("undo"), way_on),
)


class Touch(NamedTuple):
    name: str
    before: bytes | None


class Position(NamedTuple):
    touches: int
    seen: list[bytes]  # the lines that the log had by then


class World:
    """A file is a list of lines, each new and signed, so what a rewind would lose can be read off it."""

    def __init__(self, sessions, root):
        self.sessions, self.root, self.numbers = sessions, root, itertools.count()
        self.files = dict.fromkeys(NAMES)
        self.prompts, self.touches, self.last_rewind = [], [], None
        self.log(ev.SessionStarted(str(root), "m"))

    def log(self, *events, contents=None):
        self.sessions.log.append("s", events, contents=contents)

    def add_line(self, name, who):
        self.files[name] = (self.files[name] or b"") + (line := b"%s%d\n" % (who, next(self.numbers)))
        (self.root / name).parent.mkdir(exist_ok=True)
        save(self.root / name, self.files[name])
        return line.decode()

    def meddle(self, name):
        self.add_line(name, b"user")

    def edit(self, name):
        path, before, text = self.root / name, self.files[name], f"prompt {next(self.numbers)}"
        self.prompts.append((text, self.now))
        self.touches.append(Touch(name, before))
        folders, line = missing_folders(path), self.add_line(name, b"tool")
        change, contents = announcement(path, before, self.files[name], folders)
        result = ev.ToolResult("c", "edit", "", path=name, diff=line)
        self.log(
            ev.TurnStarted(), ev.UserMessage(text), change, result, ev.TurnEnded("success"), contents=contents
        )

    def rewind(self, index, what, way):
        if self.prompts:
            index %= len(self.prompts)
            plan = plan_rewind(self.sessions, "s", index + 1, what)
            kept = None if what == "files" else self.prompts[:index]
            self.go(plan, kept, None if what == "conversation" else self.prompts[index][1], way)

    def undo(self, way):
        if self.last_rewind:
            self.go(plan_undo(self.sessions, "s"), *self.last_rewind, way)

    def go(self, plan, prompts, since, way):
        touched = [] if since is None else self.touches[since.touches :]
        targets = dict(reversed(touched))
        targets = {name: target for name, target in targets.items() if target != self.files[name]}
        assert {file.name for file in plan.files.restores} == set(targets)
        conflicts = {file.name for file in plan.files.conflicts}
        for name, target in targets.items():
            lost = set((self.files[name] or b"").split()) - set((target or b"").split())
            # What the user wrote before that point, and a rewind has brought back since, is that rewind's doing.
            theirs = {line for line in lost if line.startswith(b"user")} - set(since.seen)
            assert (name in conflicts) == bool(theirs)
        if conflicts and way == "stop":
            with pytest.raises(Refusal):
                apply_rewind(self.sessions, plan, way)
            return
        apply_rewind(self.sessions, plan, way)
        written = {
            name: target for name, target in targets.items() if way == "force" or name not in conflicts
        }
        if prompts is None and not written:
            return
        self.last_rewind = (None if prompts is None else self.prompts, None if since is None else self.now)
        self.touches += [Touch(name, self.files[name]) for name in written]
        self.prompts = self.prompts if prompts is None else list(prompts)
        self.files |= written

    @property
    def now(self):
        return Position(len(self.touches), b"".join(touch.before or b"" for touch in self.touches).split())

    def check(self):
        on_disk = {name: path.read_bytes() if (path := self.root / name).exists() else None for name in NAMES}
        assert on_disk == self.files
        found = prompts_of(self.sessions.log, self.sessions.runtime("s"))
        assert [prompt.text for prompt in found] == [text for text, _ in self.prompts]
        lines = b"".join(filter(None, on_disk.values())).decode().splitlines(keepends=True)
        standing = FileHistory(self.sessions.log.read("s")).standing_edits()
        assert {edit.diff for edit in standing} == {line for line in lines if line.startswith("tool")}


@settings(max_examples=50)
@given(st.lists(step, min_size=6, max_size=20))
def test_the_files_and_prompts_match_the_model(tmp_path, steps):
    root = Path(tempfile.mkdtemp(dir=tmp_path)).resolve()
    with closing(Sessions(Folders.under(root / "home"))) as sessions:
        world = World(sessions, root)
        for action, *arguments in steps:
            getattr(world, action)(*arguments)
            world.check()
