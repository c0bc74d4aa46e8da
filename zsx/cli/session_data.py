"""`zsx data`."""

from zsx.cli.opening import opened
from zsx.cli.output import say, say_json, say_table
from zsx.core import events as ev
from zsx.core.errors import UsageError, ZsxError
from zsx.core.runtime import SessionRuntime
from zsx.core.text import one_line, valid_text

# All of it is in the session's runtime, which every listing loads.
_MOST_KEYS, _KEY_LENGTH, _VALUE_LENGTH = 100, 100, 1000


def use_data(
    prefix: str, key: str | None, value: str | None, delete: bool, once: str | None, as_json: bool
) -> None:
    changes = delete or value is not None
    if (delete and (key is None or value is not None)) or (once is not None and not changes):
        raise UsageError("Give KEY VALUE to set a key, or KEY --delete. --once goes with either.")
    if any(valid_text(text) != text for text in (key or "", value or "")):
        raise UsageError("The key or the value is not UTF-8. Convert it, or encode it with base64.")
    with opened() as sessions:
        sessions.require_session(session := sessions.find(prefix))
        state = sessions.runtime(session)
        if key is not None and changes:
            event = ev.DataDeleted(key) if value is None else _put(state, key, value)
            sessions.log.append(session, [event], durable=True, key=once)
            state, key = sessions.runtime(session), None
    if key is not None and key not in state.data:
        raise ZsxError(f'It has no key "{one_line(key, 60)}". `zsx data {session[:8]}` lists its keys.')
    if as_json:
        say_json(state.data if key is None else state.data[key])
    elif key is not None:
        say(state.data[key])
    elif not changes:
        say_table([[one_line(name), one_line(text)] for name, text in state.data.items()])


def _put(state: SessionRuntime, key: str, value: str) -> ev.DataPut:
    if not 0 < len(key) <= _KEY_LENGTH or len(value) > _VALUE_LENGTH:
        raise UsageError(
            f"A key has 1 to {_KEY_LENGTH} characters, and a value {_VALUE_LENGTH:,} at most. Shorten it."
        )
    if key not in state.data and len(state.data) >= _MOST_KEYS:
        raise UsageError(f"A session has {_MOST_KEYS} keys at most. Delete one first.")
    return ev.DataPut(key, value)
