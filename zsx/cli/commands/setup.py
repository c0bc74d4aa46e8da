"""`zsx doctor`, `zsx recover` and `zsx config`."""

from typing import Annotated

import typer

from zsx.cli.commands.options import Json

app = typer.Typer()
config_app = typer.Typer(help="Show or change the settings.", rich_markup_mode=None)
app.add_typer(config_app, name="config")


@app.command()
def doctor(as_json: Json = False) -> None:
    """Say what is set up and what is wrong."""
    from zsx.cli.doctor import examine

    raise typer.Exit(examine(as_json))


@app.command()
def recover(as_json: Json = False) -> None:
    """Keep a damaged zsx.db aside, and make a new one from all that can still be read."""
    from zsx.cli.recovering import recover_log

    recover_log(as_json)


@config_app.callback(invoke_without_command=True)
def config(context: typer.Context, as_json: Json = False) -> None:
    if context.invoked_subcommand is None and not context.resilient_parsing:
        config_get(None, as_json)


@config_app.command("get")
def config_get(
    key: Annotated[str | None, typer.Argument(metavar="[KEY]")] = None, as_json: Json = False
) -> None:
    """Print one setting, such as limits.max_steps, or all of them, as they are in force here."""
    from zsx.cli.configuring import get_setting

    get_setting(key, as_json)


@config_app.command("set", context_settings={"ignore_unknown_options": True})
def config_set(key: str, value: str, as_json: Json = False) -> None:
    """Save one setting in your own config. VALUE is read as TOML where it can be, and as text otherwise."""
    from zsx.cli.configuring import set_setting

    set_setting(key, value, as_json)


@config_app.command("path")
def config_path(as_json: Json = False) -> None:
    """Print where config.toml is."""
    from zsx.cli.configuring import print_path

    print_path(as_json)
