"""`lark` and `reply`."""

import sys
from contextlib import suppress

from zsx.cli.attention import calling_session
from zsx.cli.opening import opened
from zsx.cli.output import note, say, say_json
from zsx.core.errors import ZsxError
from zsx.remote.chat.replies import MAX_REPLY, log_reply
from zsx.remote.lark.running import lock_path, run_bridge
from zsx.sessions.workers.locks import is_held
from zsx.tools.text_files import plain_text


def bridge_lark() -> None:
    def report(text: str) -> None:
        with suppress(ZsxError, SystemExit):  # the bridge outlives whoever read its output
            note(text)

    run_bridge(report)


def post_reply(prefix: str | None, text: str, as_json: bool) -> None:
    if text == "-":
        text = plain_text(sys.stdin.buffer.read(4 * MAX_REPLY + 8))
    with opened() as sessions:
        state = sessions.runtime(calling_session(sessions) if prefix is None else sessions.find(prefix))
        record = log_reply(sessions.log, state.owner or state.id, text)
        is_running = is_held(lock_path(sessions.folders))
    if as_json:
        say_json({"session": record.session, "seq": record.seq, "bridge_running": is_running})
    else:
        say("On its way to the thread." if is_running else "Kept. It is posted when `zsx lark` next runs.")
