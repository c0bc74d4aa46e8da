"""Setting up, and changing models, keys and themes."""

from importlib import import_module
from inspect import getmembers, isclass
from pkgutil import iter_modules

from tests.ui.driver import write_config
from zsx.config.actions import ACTIONS
from zsx.config.settings import load_settings
from zsx.ui import dialogs
from zsx.ui.handlers.table import Handlers
from zsx.ui.travel import Travel


def test_every_action_has_a_handler():
    modules = (import_module(each.name) for each in iter_modules(dialogs.__path__, "zsx.ui.dialogs."))
    classes = [Handlers, Travel, *(each for module in modules for _, each in getmembers(module, isclass))]
    assert [name for name in ACTIONS if not any(hasattr(each, f"do_{name}") for each in classes)] == []


async def test_the_first_screen_leads_to_a_listed_model_and_keeps_the_prompt(
    start, server, folders, monkeypatch
):
    monkeypatch.setenv("PATH", "")  # an agent that is installed would be offered first
    write_config(folders, server, model="")
    server.models[:] = ["small", "large"]
    server.script("Hello.")
    async with start() as ui:
        await ui.see("No model is set up yet", "play the demo")
        await ui.send("my task")
        await ui.see("local/large", "needs ANTHROPIC_API_KEY")
        await ui.send("local/lar")
        await ui.see("local/large · ask mode")
        assert load_settings(folders.config_file).model == "local/large"
        await ui.press("enter")
        await ui.see("Hello.")
        assert (server.requests[0].body["model"], server.requests[0].last) == ("large", "my task")


async def test_a_local_server_can_be_added_from_the_picker(start, server, folders):
    folders.config_file.write_text(f'providers.ollama.base_url = "{server.base_url()}"\n')
    server.models[:] = ["tiny"]
    async with start() as ui:
        await ui.press("enter")
        await ui.click("Add a local server")
        await ui.see("Local server")
        await ui.send("nonsense")
        await ui.see("providers.local.base_url")
        await ui.press("ctrl+u")
        await ui.send(server.base_url())
        await ui.click("local/tiny")
        await ui.see("local/tiny · ask mode")


async def test_the_first_screen_can_leave_for_the_demo(start, server, folders):
    write_config(folders, server, model="")
    async with start() as ui:
        await ui.send("/demo")
        assert ui.app.return_value == "demo"


async def test_a_rebound_key_works_and_the_hints_follow_it(start, server, folders):
    write_config(folders, server, 'keys = { inbox = "ctrl+e", help = "f9" }')
    async with start() as ui:
        await ui.see("F9 help", "ctrl+e     approve")
        await ui.press("ctrl+t")
        assert ui.app.dialog is None
        await ui.press("ctrl+e")
        await ui.see("Nothing is waiting for you.")
        await ui.press("f9")
        await ui.see("ctrl+e               Answer requests")


async def test_the_palette_finds_sessions_and_says_why_an_action_is_off(start, server):
    server.script("A reply.")
    async with start() as ui:
        await ui.press("ctrl+p", *"rename")
        await ui.see("no session is open")
        await ui.press("escape")
        await ui.send("tidy the parser")
        await ui.idle()
        await ui.press("ctrl+n", "ctrl+p")
        await ui.send("parser")
        await ui.see("A reply.")


async def test_the_theme_picker_previews_and_only_enter_saves(start, folders):
    async with start() as ui:
        await ui.send("/theme")
        await ui.press(*"zsx-light")
        assert ui.desk.palette.theme.name == "zsx-light"
        await ui.press("escape")
        assert ui.desk.palette.theme.name == load_settings(folders.config_file).theme == "zsx-dark"
        await ui.send("/theme")
        await ui.send("ember")
        assert ui.desk.palette.theme.name == load_settings(folders.config_file).theme == "ember"
