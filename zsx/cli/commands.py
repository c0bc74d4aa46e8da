"""Every command with its options. The work is done in the modules beside this one."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from zsx import __version__

app = typer.Typer(
    help="One terminal screen for all your coding-agent sessions. With no command, opens the app.",
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
config_app = typer.Typer(help="Show or change the settings.", rich_markup_mode=None)
app.add_typer(config_app, name="config")
hooks_app = typer.Typer(help="Let other agents tell zsx when they wait for you.", rich_markup_mode=None)
app.add_typer(hooks_app, name="hooks")


def _complete_id(incomplete: str) -> list[tuple[str, str]]:
    from zsx.cli.browsing import completions

    return completions(incomplete)


def _version(wanted: bool) -> None:
    if wanted:
        print(f"zsx {__version__}")
        raise typer.Exit


Id = Annotated[
    str,
    typer.Argument(
        metavar="ID",
        help="Any unique prefix of a session's id, or of its agent's own id for it.",
        autocompletion=_complete_id,
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Only show what would change.")]
HookedAgents = Annotated[
    list[str] | None, typer.Argument(metavar="[AGENT]...", help="claude, codex, gemini or opencode.")
]
NoDetach = Annotated[
    bool, typer.Option("--no-detach", help="Keep workers in the app's process, as is the default.")
]


@app.callback(invoke_without_command=True)
def root(
    context: typer.Context,
    no_detach: NoDetach = False,
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    if context.invoked_subcommand is None and not context.resilient_parsing:
        from zsx.cli.screen import open_app

        open_app()


@app.command("open")
def open_session(session: Id, no_detach: NoDetach = False) -> None:
    """Open the app on a session."""
    from zsx.cli.screen import open_app

    open_app(session)


@app.command()
def demo() -> None:
    """Open the app on a scratch project and a scripted model. Needs no key."""
    from zsx.cli.screen import play_demo

    play_demo()


@app.command()
def run(
    prompt: Annotated[str, typer.Argument(metavar="PROMPT", help="What to do; - reads it from stdin.")],
    session: Annotated[
        str | None, typer.Option(metavar="ID", help="Continue this session.", autocompletion=_complete_id)
    ] = None,
    model: Annotated[str | None, typer.Option(metavar="PROVIDER/MODEL", help="The model to use.")] = None,
    cwd: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="The project folder of a new session.")
    ] = None,
    mode: Annotated[
        Literal["ask", "edit", "plan", "auto"] | None, typer.Option(help="What may run without asking.")
    ] = None,
    max_steps: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Stop after N model requests.")
    ] = None,
    max_cost: Annotated[
        float | None, typer.Option(metavar="DOLLARS", help="Stop once the turn has cost this.")
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print the session at the end, as `show` does.")
    ] = False,
    events: Annotated[bool, typer.Option("--events", help="Stream the events as JSON lines.")] = False,
) -> None:
    """Run one turn without the app."""
    from zsx.cli.running import Run, run_turn

    raise typer.Exit(run_turn(Run(prompt, session, model, cwd, mode, max_steps, max_cost, as_json, events)))


@app.command()
def ls(
    hidden_too: Annotated[
        bool, typer.Option("--all", help="Also the watched sessions that `rm` hid.")
    ] = False,
    as_json: Json = False,
) -> None:
    """List the sessions of all agents, newest first."""
    from zsx.cli.browsing import list_sessions

    list_sessions(hidden_too, as_json)


@app.command()
def show(
    session: Id,
    at: Annotated[
        int | None, typer.Option(min=1, metavar="SEQ", help="As it stood after this event.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Print a session in full."""
    from zsx.cli.browsing import show_session

    show_session(session, at, as_json)


@app.command()
def log(
    session: Id,
    follow: Annotated[
        bool, typer.Option("--follow", "-f", help="Go on printing events as they come.")
    ] = False,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print JSON: a list, or with --follow one a line.")
    ] = False,
) -> None:
    """Print a session's events."""
    from zsx.cli.browsing import print_log

    print_log(session, follow, as_json)


@app.command()
def rename(
    session: Id, title: Annotated[list[str], typer.Argument(metavar="TITLE")], as_json: Json = False
) -> None:
    """Give a session a title."""
    from zsx.cli.housekeeping import rename_session

    rename_session(session, " ".join(title), as_json)


@app.command()
def archive(
    session: Id,
    reason: Annotated[str, typer.Option(help="Why it ends.")] = "archived",
    as_json: Json = False,
) -> None:
    """End a session. It stays readable, and a prompt takes it up again."""
    from zsx.cli.housekeeping import archive_session

    archive_session(session, reason, as_json)


@app.command()
def rm(
    session: Id,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
    as_json: Json = False,
) -> None:
    """Delete a session for good. Another agent's is only hidden."""
    from zsx.cli.housekeeping import remove_session

    remove_session(session, yes, as_json)


@app.command()
def doctor(as_json: Json = False) -> None:
    """Say what is set up and what is wrong."""
    from zsx.cli.doctor import examine

    raise typer.Exit(examine(as_json))


@config_app.callback(invoke_without_command=True)
def config(context: typer.Context, as_json: Json = False) -> None:
    if context.invoked_subcommand is None and not context.resilient_parsing:
        config_get(None, as_json)


@config_app.command("get")
def config_get(
    key: Annotated[str | None, typer.Argument(metavar="[KEY]")] = None, as_json: Json = False
) -> None:
    """Print one setting, such as limits.max_steps, or all of them."""
    from zsx.cli.configuring import get_setting

    get_setting(key, as_json)


@config_app.command("set", context_settings={"ignore_unknown_options": True})
def config_set(key: str, value: str, as_json: Json = False) -> None:
    """Save one setting. VALUE is read as TOML where it can be, and as text otherwise."""
    from zsx.cli.configuring import set_setting

    set_setting(key, value, as_json)


@config_app.command("path")
def config_path(as_json: Json = False) -> None:
    """Print where config.toml is."""
    from zsx.cli.configuring import print_path

    print_path(as_json)


@hooks_app.callback(invoke_without_command=True)
def hooks(context: typer.Context, as_json: Json = False) -> None:
    if context.invoked_subcommand is None and not context.resilient_parsing:
        hooks_status(as_json)


@hooks_app.command("status")
def hooks_status(as_json: Json = False) -> None:
    """Say which agents have the hooks."""
    from zsx.cli.hooks import show_hooks

    show_hooks(as_json)


@hooks_app.command("install")
def hooks_install(
    agents: HookedAgents = None, yes: Yes = False, dry_run: DryRun = False, as_json: Json = False
) -> None:
    """Add the hooks, after a preview and a backup. By default, to each agent here that needs them."""
    from zsx.cli.hooks import Options, install_hooks

    install_hooks(agents or [], Options(yes, dry_run, as_json))


@hooks_app.command("uninstall")
def hooks_uninstall(
    agents: HookedAgents = None, yes: Yes = False, dry_run: DryRun = False, as_json: Json = False
) -> None:
    """Take the hooks out again, after a preview and a backup."""
    from zsx.cli.hooks import Options, uninstall_hooks

    uninstall_hooks(agents or [], Options(yes, dry_run, as_json))
