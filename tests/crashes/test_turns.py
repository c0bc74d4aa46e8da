"""Workers, apps and foreground runs are killed in the middle of turns."""

import json
import os
import random
from contextlib import ExitStack, closing

import pytest

from tests.crashes import invariants
from tests.crashes.busy_model import BODY, EDITED, LEDGER, BusyModel
from tests.crashes.killing import OUTSIDE, Victim, batches, check_integrity, has_draft
from tests.support.rig import MODEL, until
from zsx.agent.options import WorkerOptions
from zsx.core import commands as cmd
from zsx.sessions import views
from zsx.sessions.following import wait_for_rest
from zsx.sessions.host import Sessions
from zsx.sessions.outbox import Outbox
from zsx.sessions.workers.locks import holder
from zsx.store.checkpoints import load_runtime

WINDOW = 9000
KILLS_IN_A_SESSION = 4
ALL = ["bash", "bash", "edit", "write", "read", "job", "task"]
# The type of event that the kill follows, within how long, and how the model works meanwhile.
AIMS = {
    "tools": ("tool_started", 0.03, (ALL, 50, 0.005)),
    "compaction": ("compaction_started", 0.03, (["read", "write"], 900, 0.03)),
    "streaming": ("step_started", 0.03, (ALL, 200, 0.03)),
    "draft": ("file_changed", 0.0005, (["edit", "write"], 50, 0)),
    "anywhere": ("%", 0.01, (ALL, 400, 0.005)),
    "subagents": ("subagent_updated", 0.03, (["task", "task", "bash", "edit"], 50, 0.01)),
    "jobs": ("job_started", 0.005, (["job", "read"], 50, 0)),
    "long reply": ("step_started", 1.2, (["read"], 50, 1.5)),
    "prompt": ("%", 0.02, (ALL, 50, 0.03)),
    "files": ("file_changed", 0.001, (["edit", "write"], 50, 0)),
}


class Campaign:
    def __init__(self, rig, batch, scratch):
        self.rig, self.batch, self.random, self.scratch = rig, batch, batch.random, scratch
        self.sessions, self.log = rig.sessions, rig.sessions.log
        self.client = rig.defer(closing(Sessions(rig.folders, WorkerOptions(is_detached=True))))
        self.model = rig.server.default = BusyModel(random.Random(batch.random.random()))
        rig.server.window = WINDOW
        rig.configure(mode="auto", models={MODEL: {"context_window": WINDOW}})

    def begin_session(self, name):
        """The victim makes it."""
        (project := self.rig.project / name).mkdir()
        (project / EDITED).write_text(f"{BODY}the end\n")
        (project / LEDGER).touch()
        self.project, self.session, self.prompts = project, None, []
        self.model.heard.clear()

    def new_prompt(self):
        return f"prompt-{next(self.model.numbers)}-"

    def kill(self, aim):
        kind, spread_s, manner = AIMS[aim]
        wanted = 1 if aim in ("prompt", "compaction", "long reply") else self.random.randint(1, 4)
        wanted *= 8 if aim == "anywhere" else 1
        queued = [] if aim == "prompt" else [self.new_prompt() for _ in range(self.random.randrange(3))]
        self.model.work(*manner, 0 if self.batch.victim == "run" else len(queued))
        self.seen, self.texts, self.deliveries = [], [], []
        ((self.since,),) = self.log.database.rows("SELECT coalesce(max(id), 0) FROM events")
        with ExitStack() as stack:
            pid, victim = self.start(prompt := self.new_prompt(), stack)

            def is_due():
                if self.batch.victim.startswith("app"):
                    victim.said()  # or it would stall
                if queued and self.count("step_started"):
                    self.deliveries.append(self.client.send(self.adopt(), cmd.Prompt(queued.pop())))
                return self.count(kind) >= wanted and (aim != "draft" or self.is_saving(wanted))

            phase = self.batch.strike(pid, is_due, spread_s, self.look)
            assert phase, f"it ended by itself: {victim and victim.said()}"
            lines = victim.said().split("\n")[:-1] if self.batch.victim == "run" else []
        for delivery in self.deliveries:
            delivery.wait()
            self.prompts.append(delivery.command.text)
        self.rest()
        self.account_for(prompt)
        if phase not in (OUTSIDE, "taking the prompt"):
            query = "SELECT 1 FROM events WHERE id > ? AND type = 'turn_ended' AND instr(body, 'interrupted')"
            assert bool(self.log.database.rows(query, (self.since,))) == (self.batch.victim != "app")
        self.check([event for event in map(json.loads, lines) if event["seq"]])

    def start(self, prompt, stack):
        name, folders = self.batch.victim, self.rig.folders
        if name == "worker":
            self.session = self.session or self.sessions.create(self.project, MODEL, "auto")
            self.deliveries.append(self.client.send(self.session, cmd.Prompt(prompt)))
            return until(lambda: (pid := holder(folders, self.session)) != os.getpid() and pid), None
        if name == "run":
            arguments = ("run", prompt, "--events", *(("--session", self.session) if self.session else ()))
            victim = stack.enter_context(Victim(self.project, *arguments, output=self.scratch / "output"))
        else:
            arguments = (*name.split()[1:], *(("open", self.session) if self.session else ()))
            victim = stack.enter_context(Victim(self.project, *arguments))
            victim.see(MODEL)
            victim.type(f"\x15{prompt}\r")  # in place of any draft
        return victim.pid, victim

    def count(self, kind):
        query = "SELECT count(*) FROM events WHERE id > ? AND type LIKE ? AND type != 'session_read'"
        query += " AND type != 'lessons_counted'"
        return self.log.database.rows(query, (self.since, kind))[0][0]

    def is_saving(self, wanted):
        """On a quick disk, the moment may never be seen."""
        return has_draft(self.project) or self.count("file_changed") > wanted + 30

    def adopt(self):
        query = "SELECT stream FROM events WHERE id > ? AND type = 'session_started' ORDER BY id"
        self.session = self.session or self.log.database.rows(query, (self.since,))[0][0]
        return self.session

    def look(self):
        self.model.rest()
        state = load_runtime(self.log, self.adopt())
        self.seen = invariants.family_records(self.log, self.session)
        self.texts = list(filter(None, [self.log.partial_reply(self.session)]))
        running = {tool.call.name for tool in state.pending_tools if tool.started}
        phases = {
            "tools: in the middle of a file": has_draft(self.project),
            "tools: write or edit": running & {"edit", "write"},
            "compaction": state.compacting,
            "tools: a subagent": "task" in running,
            "tools: a command or a read": running,
            "streaming": state.step_open,
            "between steps": state.in_turn,
            "taking the prompt": not self.count("turn_started"),
        }
        return next((phase for phase, holds in phases.items() if holds), OUTSIDE)

    def rest(self):
        with self.sessions.apart() as waiter:
            assert wait_for_rest(waiter, self.session, 60)

    def account_for(self, prompt):
        """An app that has begun a session has taken the prompt from the user. It is logged, or comes back."""
        outbox = Outbox(self.rig.folders)
        copies = [unsent.text for unsent in outbox.adopt_abandoned().values()]
        outbox.drop(outbox.ids)
        if any(prompt in str(record.event) for record in self.log.read(self.session)):
            self.prompts.append(prompt)
        else:
            assert self.batch.victim == "run" or prompt in copies, "a prompt that the app had taken is lost"

    def check(self, printed):
        sessions, session, project = self.sessions, self.session, self.project
        invariants.check_files(self.log, session, project)
        invariants.check_processes(sessions, session, project)
        self.prompts.append(prompt := self.new_prompt())
        for command in (cmd.Prompt(prompt), cmd.Steer()):
            sessions.send(session, command).wait()
            self.rest()
        assert self.rig.server.rejections == [], "the strict server refused a request"
        assert sessions.runtime(session).outcome == "success" and prompt in self.model.heard
        sessions.shut_down([session])
        assert not sessions.runtime(session).running_jobs
        invariants.check_processes(sessions, session, project)
        records = invariants.family_records(self.log, session)
        invariants.check_calls(records, project)
        invariants.check_kept(
            records, seen=self.seen, prompts=self.prompts, heard=self.model.heard, texts=self.texts
        )
        logged = {(record.session, record.seq): record for record in records}
        for event in printed:
            record = logged.get((event["session"], event["seq"]))
            assert record and json.loads(json.dumps(views.event(record))) == event, "a printed event is lost"
        invariants.check_runtime(sessions, session)
        check_integrity(self.rig.folders.database)
        self.rig.requests.clear()


@pytest.mark.timeout(900)
@batches("worker", "run", "app", "app --no-detach")
def test_a_kill_in_a_turn(rig, batch, tmp_path):
    campaign, aims = Campaign(rig, batch, tmp_path), list(AIMS)
    for attempt in batch:
        if attempt % KILLS_IN_A_SESSION == 0:
            campaign.begin_session(str(attempt))
        campaign.kill(aims[attempt % len(aims)])
