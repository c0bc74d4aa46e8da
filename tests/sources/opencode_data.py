"""Small OpenCode sessions, and the ways in which its versions store them."""

import json
import sqlite3
from contextlib import closing

T = 1_800_000_000_000
DATA = ".local/share/opencode"
_ROW = "time_created, time_updated, data"
_SESSION = "id PRIMARY KEY, parent_id, directory, title, version, time_created, time_updated, time_archived"
SCHEMA = f"""
    CREATE TABLE IF NOT EXISTS session ({_SESSION});
    CREATE TABLE IF NOT EXISTS message (id PRIMARY KEY, session_id, {_ROW});
    CREATE TABLE IF NOT EXISTS part (id PRIMARY KEY, message_id, session_id, {_ROW});"""
SCHEMA_2 = f"""
    CREATE TABLE IF NOT EXISTS session_v2 ({_SESSION}, fork_session_id, agent);
    CREATE TABLE IF NOT EXISTS session_message (id PRIMARY KEY, session_id, type, seq, {_ROW});"""


def text(words, end=None, **more):
    return {"type": "text", "text": words, **({"time": {"start": T, "end": T + end}} if end else {}), **more}


def tool(name, start, end=None, arguments=None, **state):
    status = "error" if "error" in state else "completed" if end else "running"
    time = {"start": T + start, **({"end": T + end} if end else {})}
    state = {"status": status, "input": arguments or {}, "time": time, **state}
    return {"type": "tool", "tool": name, "callID": f"call{start}", "state": state}


def counts(sent=10, output=5, reasoning=0, read=0, write=0, **more):
    return {
        "input": sent,
        "output": output,
        "reasoning": reasoning,
        "cache": {"read": read, "write": write},
    } | more


def user(at, *parts):
    parts = [text(part) if isinstance(part, str) else part for part in parts]
    return {"role": "user", "time": {"created": T + at}}, parts


def reply(at, done, *parts, **more):
    """`done` is None for one that is under way."""
    info = {"role": "assistant", "modelID": "m", "providerID": "p", "tokens": counts(0, 0)}
    info["time"] = {"created": T + at}
    if done:
        info["time"]["completed"] = T + done
        if "error" not in more:
            info |= {
                "tokens": counts(),
                "finish": "tool-calls" if any("tool" in p for p in parts) else "stop",
            }
    return {key: value for key, value in (info | more).items() if value is not None}, list(parts)


def save(home, *messages, id="ses_a", name="opencode.db", **session):
    """Writes the session, or replaces it."""
    with _opened(home, name, SCHEMA) as connection:
        _put_session(connection, "session", id, session)
        for table in ("message", "part"):
            connection.execute(f"DELETE FROM {table} WHERE session_id = ?", (id,))
        for message, info, parts in _numbered(id, messages):
            at = info["time"]["created"]
            connection.execute("INSERT INTO message VALUES (?,?,?,?,?)", (message, id, at, at, _json(info)))
            for part_id, part in parts:
                row = (part_id, message, id, at, at, _json(part))
                connection.execute("INSERT INTO part VALUES (?,?,?,?,?,?)", row)
    return home / DATA / name


def save_2(home, *messages, id="ses_a", **session):
    """Each message is its type, its time and its data."""
    with _opened(home, "opencode.db", SCHEMA_2) as connection:
        _put_session(connection, "session_v2", id, {"version": "2.2.5"} | session)
        for seq, (kind, at, data) in enumerate(messages):
            row = (
                f"msg_{id}_{seq:03}",
                id,
                kind,
                seq,
                T + at,
                T + at,
                _json({"time": {"created": T + at}} | data),
            )
            connection.execute("REPLACE INTO session_message VALUES (?,?,?,?,?,?,?)", row)
    return home / DATA / "opencode.db"


def save_files(home, *messages, id="ses_a", oldest=False, **session):
    base = home / DATA / ("project/work/storage/session" if oldest else "storage")
    files = {base / ("info" if oldest else "session/p1") / id: {"id": id, "time": {"created": T}, **session}}
    for message, info, parts in _numbered(id, messages):
        files[base / "message" / id / message] = info | {"id": message, "sessionID": id}
        for part_id, part in parts:
            files[base / "part" / (id if oldest else "") / message / part_id] = part | {"sessionID": id}
    for path, content in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.with_suffix(".json").write_text(json.dumps(content, indent=2))
    return [path.with_suffix(".json") for path in files]


def execute(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


def _opened(home, name, schema):
    (home / DATA / name).parent.mkdir(parents=True, exist_ok=True)
    connection = sqlite3.connect(home / DATA / name, isolation_level=None)
    connection.executescript(f"PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL; {schema}")
    return closing(connection)


def _put_session(connection, table, id, given):
    row = {
        "id": id,
        "directory": "/work",
        "title": "",
        "version": "1.19.5",
        "time_created": T,
        "time_updated": T,
    }
    row |= given
    connection.execute(
        f"REPLACE INTO {table} ({','.join(row)}) VALUES ({','.join('?' * len(row))})", [*row.values()]
    )


def _numbered(session, messages):
    for number, (info, parts) in enumerate(messages):
        id = f"msg_{session}_{number:03}"
        yield id, info, [(f"prt_{id}_{at:03}", part) for at, part in enumerate(parts)]


def _json(value):
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))
