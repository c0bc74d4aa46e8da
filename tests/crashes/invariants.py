"""What must hold of a session that `BusyModel` has worked in, however its processes were killed."""

import re
from collections import Counter
from contextlib import suppress

import psutil

from tests.crashes.busy_model import BODY, EDITED, LEDGER, MARK, written
from tests.crashes.killing import files_in
from tests.support.rig import until
from zsx.core import events as ev
from zsx.core.file_history import FILE_EVENTS, FileHistory
from zsx.core.fold import fold
from zsx.tools.saving import digest_of


def family_records(log, session):
    """Of the session and of its subagents."""
    streams = [stream.id for stream in log.streams() if session in (stream.id, stream.owner)]
    return [record for stream in streams for record in log.read(stream)]


def check_files(log, session, project):
    files = files_in(project)
    for name, content in files.items():
        assert re.fullmatch(rf"{EDITED}|{LEDGER}|made/\d\.txt", name), f"a stray file: {name}"
        marks = MARK.findall(content)
        if name == EDITED:
            is_whole = content == BODY + "".join(f"{mark}\n" for mark in marks) + "the end\n"
        else:
            is_whole = name == LEDGER or (marks and content == written(marks[0]))
        assert is_whole, f"{name} is half written"
    for path, writes in FileHistory(log.read(session, only=FILE_EVENTS)).writes.items():
        content, last = files.get(path.removeprefix(f"{project}/")), writes[-1]
        may_be = {last.change.after} if last.landed else {last.change.before, last.change.after}
        assert digest_of(content and content.encode()) in may_be, f"{path} is not as the log says"


def check_calls(records, project):
    effects = Counter(MARK.findall((project / LEDGER).read_text() + (project / EDITED).read_text()))
    assert all(count == 1 for count in effects.values()), f"a tool ran twice: {effects.most_common(1)}"
    calls, started, answered = {}, Counter(), Counter()
    for record in records:
        match event := record.event:
            case ev.AssistantMessage():
                calls |= {(record.session, call.id): call for call in event.tool_calls}
            case ev.ToolStarted():
                started[record.session, event.call_id] += 1
            case ev.ToolResult():
                answered[key := (record.session, event.call_id)] += 1
                if not event.is_error and (event.name == "edit" or "output-" in event.output):
                    assert MARK.search(str(calls[key]))[0] in effects, f"the effect of {calls[key]} is lost"
    assert set(started.values()) <= {1}, "a tool was started twice"
    assert answered == Counter(list(calls)), "a call has no result, or two"
    logged = {mark for key in started for mark in MARK.findall(str(calls[key]))}
    assert effects.keys() <= logged, "a tool ran, and the log does not say so"


def check_kept(records, *, seen, prompts, heard, texts):
    """Records that were read before the kill, acknowledged prompts, what the model was sent, and saved text."""
    assert [record for record in seen if record not in records] == [], "logged events are lost"
    events = [record.event for record in records]
    said = Counter(event.text for event in events if isinstance(event, ev.UserMessage))
    assert {prompt: said[prompt] for prompt in prompts} == dict.fromkeys(prompts, 1), "lost or taken twice"
    outputs = "\n".join(event.output for event in events if isinstance(event, ev.ToolResult))
    assert not [each for each in heard if each not in said and each not in outputs], "the model knows more"
    replies = [event.text for event in events if isinstance(event, ev.AssistantMessage)]
    assert all(any(reply.startswith(text) for reply in replies) for text in texts), "streamed text is lost"


def check_runtime(sessions, session):
    state = sessions.runtime(session)
    assert state == fold(session, sessions.log.read(session, to=state.seq)), "a snapshot is wrong"
    for subagent in state.subagents:
        assert not sessions.runtime(subagent).needs_worker, "a subagent is left open"


def check_processes(sessions, session, project):
    """Only a job that the session lists may run on."""

    def strays():
        jobs, found = {job.id for job in sessions.runtime(session).running_jobs}, []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.cwd() == str(project) and process.environ().get("ZSX_JOB") not in jobs:
                    found.append(process.cmdline())
        return found

    with suppress(AssertionError):
        return until(lambda: not strays())
    raise AssertionError(f"processes are left in the project: {strays()}")
