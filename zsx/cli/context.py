"""`context`, `compact` and `repair`."""

import msgspec
from msgspec.structs import replace

from zsx.cli.describing import exit_status, say_detail
from zsx.cli.driving import prepare
from zsx.cli.opening import opened
from zsx.cli.output import note, say, say_json, say_table
from zsx.core import commands as cmd
from zsx.core import events as ev
from zsx.core.breakdown import KINDS
from zsx.core.figures import plural, short_count
from zsx.core.text import one_line
from zsx.sessions.following import wait_for_rest
from zsx.sessions.history import context_shares, find_faults, mend
from zsx.sessions.refusals import refuse_driven

_FAULTS = {
    "unanswered": ("has no result", "it gets an error"),
    "duplicate": ("has two results", "the last is kept"),
    "displaced": ("has its result too late", "it is moved up"),
    "orphan": ("has a result, but was never made", "it is dropped"),
}


def print_context(prefix: str, as_json: bool) -> None:
    with opened() as sessions:
        state = sessions.runtime(sessions.find(prefix))
        shares, context = context_shares(sessions, state), state.context
    if as_json:
        parts = [
            {
                "kind": share.kind,
                "tokens": share.tokens,
                "count": share.pieces,
                "largest": [{"about": about, "tokens": tokens} for about, tokens in share.largest],
            }
            for share in shares
        ]
        say_json({"session": state.id, **msgspec.to_builtins(context), "parts": parts})
        return
    total = sum(share.tokens for share in shares)
    window = (
        f"{context.window:,} tokens ({total / context.window:.0%})" if context.window else "an unknown window"
    )
    say(f"{total:,} of {window} · {plural(context.compactions, 'compaction')}")
    say_table(
        [
            [
                KINDS[each.kind],
                f"{each.tokens:>9,}",
                f"{each.tokens / (total or 1):>4.0%}",
                one_line(f"largest: {each.largest[0][0]}", 44) if each.pieces > 1 else "",
            ]
            for each in shares
        ]
    )


def compact_session(prefix: str, focus: str, without_model: bool, as_json: bool) -> int:
    with opened() as sessions:
        before = sessions.runtime(sessions.find(prefix))
        refuse_driven(before, "compact it")
        prepare(sessions, before, None, None)
        sessions.send(before.id, cmd.Compact(focus, without_model)).wait()
        sessions.queue.drain()  # a worker that had stayed has said that it rests
        if before.in_turn:
            note("It is at work, and will be compacted before its next step. Waiting for its turn to end.")
        wait_for_rest(sessions, before.id, None)
        after = sessions.runtime(before.id)
        endings = [record.event for record in sessions.log.read(before.id, before.seq, only=[ev.TurnEnded])]
        if as_json:
            say_detail(sessions, after)
    if after.context.compactions > before.context.compactions:
        if not as_json:
            sizes = (short_count(state.context.tokens) for state in (before, after))
            say("Compacted {} from {} to about {} tokens.".format(after.id, *sizes))
        return 0
    if after.in_turn:
        note("It is held up, so it has not been compacted yet.")
        return exit_status(after) if after.limit else 0
    for ending in endings[-1:]:
        if isinstance(ending, ev.TurnEnded) and ending.outcome != "success":
            note(ending.detail)
            return exit_status(replace(after, outcome=ending.outcome))
    note("There is nothing to compact yet.")
    return 0


def repair_session(prefix: str, dry_run: bool, as_json: bool) -> None:
    with opened() as sessions:
        faults = find_faults(sessions, session := sessions.find(prefix))
        if is_mended := bool(faults) and not dry_run:
            mend(sessions, session)
    if as_json:
        say_json({"session": session, "faults": [fault._asdict() for fault in faults], "mended": is_mended})
        return
    for fault in faults:
        say(
            "The call {} to {} {}: {}.".format(
                one_line(fault.call_id, 60), one_line(fault.name, 60), *_FAULTS[fault.kind]
            )
        )
    if not faults:
        say("Every call has its result.")
    else:
        say("Mended." if is_mended else "Nothing was changed. Run it without --dry-run to mend that.")
