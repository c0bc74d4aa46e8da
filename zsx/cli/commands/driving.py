"""Commands that act on a session at work, wherever it runs."""

from typing import Annotated

import typer

from zsx.cli.commands.options import EffortOption, Id, Json, ModelOption, ModeOption, complete_id
from zsx.core.errors import UsageError

app = typer.Typer()


@app.command()
def send(
    session: Id,
    text: Annotated[
        list[str] | None, typer.Argument(metavar="TEXT", help="The prompt, in quotes; - reads it from stdin.")
    ] = None,
    steer: Annotated[
        bool, typer.Option("--steer", help="Hand it, and all that is queued, to the running turn.")
    ] = False,
    shell: Annotated[bool, typer.Option("--shell", help="Run TEXT as a job, as ! does in the app.")] = False,
    model: ModelOption = None,
    effort: EffortOption = None,
    mode: ModeOption = None,
    as_json: Json = False,
) -> None:
    """Prompt a session, and return once the prompt is stored."""
    from zsx.cli.driving import Message, send_message

    send_message(
        session, Message(" ".join(text) if text else None, steer, shell, model, mode, effort), as_json
    )


@app.command()
def stop(
    session: Annotated[
        str | None, typer.Argument(metavar="ID", help="A session or a subagent.", autocompletion=complete_id)
    ] = None,
    jobs: Annotated[bool, typer.Option("--jobs", help="End its jobs and its worker too.")] = False,
    queued: Annotated[bool, typer.Option("--queued", help="Drop its queued prompts too.")] = False,
    everything: Annotated[bool, typer.Option("--all", help="End every session's turn and jobs.")] = False,
    as_json: Json = False,
) -> None:
    """Interrupt a session's turn and its subagents."""
    from zsx.cli.driving import stop_everything, stop_session

    if everything == (session is not None) or (everything and queued):
        raise UsageError("Give a session's id, or --all alone.")
    if session is None:
        stop_everything(as_json)
    else:
        stop_session(session, jobs, queued, as_json)


@app.command()
def wait(
    session: Id,
    timeout: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Give up after so long, with status 3.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Wait until a session is no longer working, and print its last reply."""
    from zsx.cli.driving import wait_for_session

    raise typer.Exit(wait_for_session(session, timeout, as_json))


@app.command()
def inbox(as_json: Json = False) -> None:
    """List every open request, oldest first."""
    from zsx.cli.answering import print_inbox

    print_inbox(as_json)


@app.command()
def answer(
    request: Annotated[
        str,
        typer.Argument(
            metavar="ID", help="A request, or a session that has just one.", autocompletion=complete_id
        ),
    ],
    words: Annotated[
        list[str],
        typer.Argument(
            metavar="allow|always|deny|TEXT", help="TEXT answers a question, or denies a call and says why."
        ),
    ],
    save: Annotated[bool, typer.Option("--save", help="With always: keep the rule in config.toml.")] = False,
    as_json: Json = False,
) -> None:
    """Answer a request. The first answer wins."""
    from zsx.cli.answering import answer_request

    answer_request(request, words, save, as_json)
