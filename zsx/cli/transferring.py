"""`export` and `import`."""

import json
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from zsx.cli.hosts.choice import chosen
from zsx.cli.opening import opened
from zsx.cli.output import confirm, note, say, say_json, warn, write
from zsx.core.errors import UsageError
from zsx.core.figures import plural
from zsx.core.masking import Masker
from zsx.core.text import one_line, terminal_safe
from zsx.sessions import views
from zsx.sessions.inputs import working_folder
from zsx.sessions.transfer.exporting import Format, exported, format_of, is_taken, save

_WRITTEN_AT_ONCE = 1 << 16


def export_session(
    prefix: str, format: Format | None, output: Path | None, *, masks: bool, yes: bool, as_json: bool
) -> None:
    output = None if output == Path("-") else output
    format, masker = format or format_of(output), Masker()
    with opened() as sessions:
        session = sessions.find(prefix)
        if linked := chosen.linked:
            pieces = linked.exported(session, format, masks)
            pieces = map(terminal_safe, pieces) if not output and sys.stdout.isatty() else pieces
        else:
            pieces = exported(sessions, session, format, masker if masks else None)
        facts = {"session": session, "format": format, "path": str(output.absolute()) if output else None}
        if output:
            if (replacing := is_taken(output)) and not yes:
                name = one_line(str(output))
                confirm(f"Replace {name}?", f"{name} exists. Add --yes to replace it, or give another name.")
            save(pieces, output, replacing=replacing)
            if as_json:
                say_json(facts | {"masked": _masked(masker)})
            else:
                note(f"Wrote {one_line(str(output))}.")
        else:
            _print(_as_json(facts, pieces, masker) if as_json else pieces)
    if _masked(masker):
        note(f"Masked {plural(_masked(masker), 'likely secret')}. --no-mask leaves secrets in.")


def _masked(masker: Masker) -> int:
    return chosen.linked.masked if chosen.linked else masker.count


def _as_json(facts: dict[str, str | None], pieces: Iterable[str], masker: Masker) -> Iterator[str]:
    yield f'{json.dumps(facts)[:-1]}, "text": "'
    yield from (json.dumps(piece)[1:-1] for piece in pieces)
    yield f'", "masked": {_masked(masker)}}}\n'


def _print(pieces: Iterable[str]) -> None:
    waiting, size = [], 0
    for piece in pieces:
        waiting.append(piece)
        if (size := size + len(piece)) > _WRITTEN_AT_ONCE:
            write(sys.stdout, "".join(waiting), "utf-8")
            waiting, size = [], 0
    write(sys.stdout, "".join(waiting), "utf-8")


def import_session(file: str, model: str | None, cwd: Path | None, as_json: bool) -> None:
    from zsx.sessions.transfer.importing import import_file

    if file == "-" and sys.stdin.isatty():
        raise UsageError("Nothing is piped in. Give a file's name in place of -.")
    with opened() as sessions:
        source = sys.stdin.buffer if file == "-" else Path(file)
        imported = import_file(sessions, source, working_folder(cwd), cwd=cwd, model=model)
        state = sessions.runtime(imported.session)
    for warning in imported.warnings:
        warn(warning)
    if as_json:
        say_json(views.summary(state))
    else:
        say(f"Imported {state.id}: {one_line(state.title)}")
    if imported.has_copies:
        note("Tokens that another session here already counts are not counted again.")
    if not cwd and imported.told_cwd not in ("", state.cwd):
        note(
            f"It ran in {one_line(imported.told_cwd)}, and goes on in {state.cwd}. --cwd picks another folder."
        )
    if not as_json:
        with_model = "" if state.model else " --model PROVIDER/MODEL"
        note(
            f"Go on with `zsx open {state.id[:8]}`, or `zsx run --session {state.id[:8]}{with_model} PROMPT`."
        )
