"""Whatever is done to a session, the strict server accepts its next request, and snapshots change no answer."""

import itertools
import os
import threading

import pytest
from hypothesis import Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from msgspec.structs import replace

from tests.support.model_server import PROTOCOLS, Call, RawCall, Say
from tests.support.pictures import png
from tests.support.rig import HANG, until
from zsx.core import commands as cmd
from zsx.core.fold import apply
from zsx.core.gaps import gap_with
from zsx.core.history import History
from zsx.core.runtime import SessionRuntime
from zsx.sessions.branches.forking import fork
from zsx.sessions.rewinding import apply_rewind, plan_rewind, plan_undo, prompts_of
from zsx.store import checkpoints, histories, journal
from zsx.store.journal import new_id

WINDOW = 9000
EXAMPLES = int(os.environ.get("ZSX_TEST_EXAMPLES", 2))
CALLS = {
    "small": Call("read", path="small"),
    "large": Call("read", path="large"),
    "image": Call("read", path="a.png"),
    "missing": Call("read", path="nothing"),
    "silent": Call("bash", command="true"),
    "write": Call("write", path="made", content="text"),
    "unknown": Call("no_such_tool"),
}
calls = st.lists(st.sampled_from(list(CALLS)), min_size=1, max_size=3, unique=True)
replies = st.tuples(
    st.sampled_from(["", " ", "Looking.", "word " * 900]), calls, st.sampled_from(["", "Hm."])
)
oddities = st.sampled_from(
    [[], [], [Say("")], [Say(reasoning="Hm.")], [Say(RawCall("write", '{"pa'), stop="length")]]
)
stages = st.sampled_from(["stream", "calls", "summary"])
positions = st.floats(0, 1)


class Machine(RuleBasedStateMachine):
    def __init__(self, rig, models):
        super().__init__()
        self.rig, self.models, self.log = rig, models, rig.sessions.log
        self.numbers, self.steps, self.summaries = itertools.count(), [], []
        rig.server.default = self.model
        rig.session = rig.sessions.create(rig.project, models[0], "auto")
        self.family, self.rewound, self.can_undo = [rig.session], set(), False

    def model(self, received):
        steps = self.steps if received.tools else self.summaries
        return steps.pop(0) if steps else Say("Done." if received.tools else "The gist.", reasoning="So.")

    @property
    def state(self):
        return self.rig.sessions.runtime(self.rig.session)

    @property
    def prompts(self):
        return [prompt.text for prompt in prompts_of(self.log, self.state)]

    def new_prompt(self):
        return f"<prompt {next(self.numbers)}>"

    def move_to(self, session):
        self.rig.session, self.can_undo = session, False
        self.family.append(session)
        self.rewound = set()

    @rule(said=st.lists(replies, max_size=2), odd=oddities, image=st.booleans())
    def prompt(self, said=(), odd=(), image=False):
        self.steps = [*odd, *(Say(text, *map(CALLS.get, names), reasoning=hm) for text, names, hm in said)]
        state = self.rig.turn(text := self.new_prompt() + " @a.png" * image)
        assert state.outcome == "success", state.outcome_detail
        sent = self.rig.requests[-1].text
        assert text in sent and not any(gone in sent for gone in self.rewound)

    def reach(self, stage, start):
        """Have `start` begin some work, and wait until that hangs at the stage."""
        held, seen = Say("So f", reasoning="Hm.", hold=threading.Event()), len(self.rig.requests)
        if stage == "summary":
            self.prompt()
            self.summaries = [held]
        else:
            self.steps = [
                held
                if stage == "stream"
                else Say("", CALLS["small"], Call("bash", command=HANG), CALLS["write"])
            ]
        started = start()
        until(
            lambda: (
                len(self.rig.requests) > seen and not (self.summaries if stage == "summary" else self.steps)
            )
        )
        if stage == "calls":
            until(lambda: any(tool.started and tool.call.is_shell for tool in self.state.pending_tools))
        return started

    @rule(stage=stages)
    def cancel(self, stage):
        self.reach(
            stage,
            lambda: self.rig.send(cmd.Compact() if stage == "summary" else cmd.Prompt(self.new_prompt())),
        )
        self.rig.send(cmd.Interrupt())
        assert not self.rig.settle().in_turn and self.rig.outcomes()[-1] == "cancelled"

    @rule(stage=st.sampled_from(["stream", "calls"]))
    def kill(self, stage):
        process = self.reach(
            stage, lambda: self.rig.spawn("run", self.new_prompt(), "--session", self.rig.session)
        )
        process.kill()
        process.wait()
        until(lambda: self.state.outcome == "interrupted")
        self.rig.caught_up()

    @rule(position=positions)
    def crash_anywhere(self, position):
        """Go on from what a crash after any one event would have left, even inside a batch."""
        records, copy = list(self.log.read(self.rig.session)), new_id()
        self.log.add_streams(
            replace(record, session=copy) for record in records[: 1 + int(position * len(records))]
        )
        self.move_to(copy)

    @rule(fails=st.integers(0, 2))
    def compact(self, fails):
        self.summaries, before = [Say("")] * fails, self.state.context.compactions
        self.rig.send(cmd.Compact())
        state = self.rig.settle()
        assert self.rig.outcomes()[-1] == "success" or (fails, state.context.compactions) == (2, before)
        self.summaries = []

    @precondition(lambda self: self.prompts)
    @rule(position=positions)
    def rewind(self, position):
        prompts, spent = self.prompts, self.state.usage
        kept = int(position * (len(prompts) - 1))
        apply_rewind(self.rig.sessions, plan_rewind(self.rig.sessions, self.rig.session, kept + 1))
        assert self.prompts == prompts[:kept] and self.state.usage == spent
        self.rewound, self.can_undo, self.undone = self.rewound | set(prompts[kept:]), True, prompts

    @precondition(lambda self: self.can_undo)
    @rule()
    def undo(self):
        apply_rewind(self.rig.sessions, plan_undo(self.rig.sessions, self.rig.session))
        assert self.prompts == self.undone
        self.rewound, self.can_undo = self.rewound - set(self.undone), False

    @rule(position=positions, removes_parent=st.booleans())
    def fork(self, position, removes_parent):
        parent = self.state
        self.move_to(fork(self.rig.sessions, parent.id, max(1, round(position * parent.seq))))
        if removes_parent:
            self.rig.sessions.remove(parent.id)
            self.family.remove(parent.id)

    @rule(model=st.integers(0, 7))
    def switch_model(self, model):
        self.rig.sessions.send(self.rig.session, cmd.SetModel(self.models[model])).wait()
        self.prompt([("", ["small", "image"], "Hm.")])

    @invariant()
    def nothing_was_refused(self):
        assert not self.rig.server.rejections

    def teardown(self):
        self.steps, self.summaries = [], []
        self.rig.sessions.shut_down([self.rig.session])
        for model in range(4):
            self.switch_model(model)
        self.nothing_was_refused()
        for session in self.family:
            self.check_snapshots(session)

    def check_snapshots(self, session):
        records, replayed = list(self.log.read(session)), SessionRuntime(session)
        for record in records:
            apply(replayed, record)
            assert checkpoints.load_runtime(self.log, session, record.seq) == replayed
            history = History(record.seq)
            for earlier in records[: record.seq]:
                if not gap_with(replayed.gaps, earlier.seq):
                    history.apply(earlier.event)
            assert histories.load_history(self.log, replayed) == history


@pytest.mark.timeout(100 * EXAMPLES)
@pytest.mark.parametrize("first", range(len(PROTOCOLS)), ids=PROTOCOLS)
def test_no_mix_of_events_breaks_a_session(rig, first, monkeypatch):
    # Snapshots every few events, so that a short session has many.
    monkeypatch.setattr(journal, "CHECKPOINT_EVERY", 5)
    monkeypatch.setattr(histories, "_SAVE_EVERY", 5)
    monkeypatch.setattr(checkpoints.RUNTIMES, "stride", 11)
    monkeypatch.setattr(histories.HISTORIES, "stride", 13)
    (rig.project / "small").write_text("one line\n")
    (rig.project / "large").write_text("a line of a file that is rather large\n" * 400)
    (rig.project / "a.png").write_bytes(png())
    told = rig.add_providers(api_key_env="", chain=first % 2 == 1)
    rig.server.window = WINDOW
    rig.configure(models={model: {"context_window": WINDOW, "reasoning": True} for model in told})
    untold = [model.replace("scripted", "of-unknown-size") for model in told]
    models = [*told[first:], *told[:first], *untold]
    run_state_machine_as_test(
        seed(first)(lambda: Machine(rig, models)),
        settings=settings(
            max_examples=EXAMPLES, stateful_step_count=30, derandomize=False, phases=[Phase.generate]
        ),
    )
    tour(Machine(rig, models))


def tour(machine):
    """Every rule at least once, as a few random examples may leave one out."""
    machine.prompt([("word " * 900, ["large", "image", "silent"], "Hm.")] * 2, image=True)
    machine.kill("calls")
    machine.cancel("stream")
    machine.compact(1)
    machine.rewind(0.5)
    machine.prompt()
    machine.undo()
    machine.fork(0.7, removes_parent=True)
    machine.prompt([("", ["write", "unknown"], "")])
    machine.crash_anywhere(0.9)
    machine.teardown()
