"""`zsx lessons`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from zsx.cli.commands.options import Json, Yes, complete_id

app = typer.Typer()
lessons_app = typer.Typer(help="List and change what later sessions here are told.", rich_markup_mode=None)
app.add_typer(lessons_app, name="lessons")

_Kind = Literal["user", "feedback", "project", "reference"]
_Id = Annotated[str, typer.Argument(metavar="LESSON", help="Any unique prefix of a lesson's id.")]
_Cites = Annotated[
    list[str] | None,
    typer.Option("--cite", metavar="FILE", help="It goes stale when this file changes. Can be repeated."),
]


@lessons_app.callback(invoke_without_command=True)
def lessons(
    context: typer.Context,
    kind: Annotated[_Kind | None, typer.Option(help="Only this kind.")] = None,
    status: Annotated[
        Literal["active", "stale", "contradicted"] | None, typer.Option(help="Only these.")
    ] = None,
    trust: Annotated[
        Literal["human", "verified", "unverified"] | None, typer.Option(help="Only these.")
    ] = None,
    match: Annotated[str, typer.Option(metavar="WORDS", help="Only those with all of these words.")] = "",
    given: Annotated[
        str | None,
        typer.Option(
            metavar="ID",
            help="Only those that this session's last turn was given.",
            autocompletion=complete_id,
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    if context.invoked_subcommand is None and not context.resilient_parsing:
        from zsx.cli.lessons import print_lessons

        print_lessons({"kind": kind, "status": status, "trust": trust}, match, given, as_json)


@lessons_app.command()
def add(
    text: Annotated[list[str], typer.Argument(metavar="TEXT", help="A sentence or two.")],
    kind: Annotated[_Kind, typer.Option(help="`user` ones follow you into every repository.")] = "project",
    cite: _Cites = None,
    replaces: Annotated[
        str | None, typer.Option(metavar="LESSON", help="The one that it contradicts.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Write a lesson."""
    from zsx.cli.lessons import add_lesson

    add_lesson(" ".join(text), kind, cite or [], replaces, as_json)


@lessons_app.command()
def edit(
    lesson: _Id,
    text: Annotated[list[str] | None, typer.Argument(metavar="[TEXT]", help="Its new words.")] = None,
    kind: Annotated[_Kind | None, typer.Option(help="Its new kind.")] = None,
    cite: _Cites = None,
    as_json: Json = False,
) -> None:
    """Change a lesson, which makes it yours. With nothing to change, it opens in your editor."""
    from zsx.cli.lessons import edit_lesson

    edit_lesson(lesson, " ".join(text) if text else None, kind, cite or None, as_json)


@lessons_app.command()
def verify(lesson: _Id, as_json: Json = False) -> None:
    """Vouch for a lesson as its files now stand, which makes it active."""
    from zsx.cli.lessons import change_lesson

    change_lesson("Verified", lambda book: book.verify(lesson), as_json)


@lessons_app.command()
def retire(lesson: _Id, as_json: Json = False) -> None:
    """Take a lesson out of use. Only you can bring it back, by verifying it."""
    from zsx.cli.lessons import change_lesson

    change_lesson("Retired", lambda book: book.retire(lesson), as_json)


@lessons_app.command()
def forget(lesson: _Id, yes: Yes = False, as_json: Json = False) -> None:
    """Take a lesson off the list for good."""
    from zsx.cli.lessons import forget_lesson

    forget_lesson(lesson, yes, as_json)


@lessons_app.command()
def export(
    file: Annotated[
        Path | None, typer.Option(metavar="PATH", help="In place of the repository's AGENTS.md.")
    ] = None,
    check: Annotated[
        bool, typer.Option("--check", help="Write nothing, and exit with 1 if it is out of date.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Keep a marked section of AGENTS.md current with the human and verified lessons."""
    from zsx.cli.lessons import export_section

    raise typer.Exit(export_section(file, check, as_json))
