"""`doctor`: what is set up, and what is wrong. It sends nothing over the network."""

import os
import platform
import shutil
from contextlib import closing

from zsx import __version__
from zsx.agent.configuration import settings_near
from zsx.cli.attention import channels_in_use
from zsx.cli.doctor.agents import agent_checks
from zsx.cli.doctor.checks import Check, Health, checked
from zsx.cli.doctor.repository import repository_checks
from zsx.cli.output import say, say_json
from zsx.config.agents import acp_agent
from zsx.config.endpoints import providers, require_key, resolve
from zsx.config.folders import Folders
from zsx.config.settings import Settings, load_settings
from zsx.config.themes import configured_theme
from zsx.core.driven import NATIVE
from zsx.core.errors import ZsxError
from zsx.core.figures import plural
from zsx.providers.prices import look_up
from zsx.sessions.agents import known_agents
from zsx.sessions.file_changes.waiting import is_on_network
from zsx.sessions.notices.claims import Claims
from zsx.sessions.workers.locks import is_held
from zsx.store.log import Log

_MARKS = {"ok": "✓", "warning": "!", "error": "✗"}


def examine(as_json: bool) -> int:
    folders = Folders.from_environment()
    checks = [Check("zsx", "ok", f"{__version__}, Python {platform.python_version()}, {platform.system()}")]
    try:
        settings = settings_near(folders)
    except ZsxError as error:
        checks.append(Check("config", "error", str(error)))
    else:
        exists = folders.config_file.exists()
        checks += [
            Check(
                "config",
                "ok",
                f"{folders.config_file}{'' if exists else ' (not there yet: the defaults apply)'}",
            ),
            *repository_checks(folders),
            checked("theme", lambda: ("ok", configured_theme(settings, folders).name)),
            checked("keys", lambda: _keys(settings)),
            checked("model", lambda: _model(settings)),
            checked("agents", lambda: _agents(settings)),
            checked("notify", lambda: _notify(folders, settings)),
            *([checked("lark", lambda: _lark(folders))] if settings.lark.app_id else []),
            *_hosts(settings),
            *agent_checks(folders, settings, in_full=as_json),
        ]
    checks += [
        checked("log", lambda: _log(folders)),
        _program("bash", "error", "the agent cannot run commands"),
        _program("git", "warning", "searches will not honour .gitignore"),
    ]
    healthy = all(check.status != "error" for check in checks)
    if as_json:
        say_json({"ok": healthy, "checks": [check._asdict() for check in checks]})
    else:
        for check in checks:
            say(f"{_MARKS[check.status]} {check.name:<8} {check.detail}")
    return 0 if healthy else 1


def _keys(settings: Settings) -> tuple[Health, str]:
    keyed = [provider for provider in providers(settings).values() if provider.api_key_env]
    if found := [f"{provider.name} ({provider.api_key_env})" for provider in keyed if provider.api_key]:
        return "ok", ", ".join(found)
    if settings.model and not resolve(settings, settings.model).provider.api_key_env:
        return "ok", "none found, and the model needs none"
    return "warning", f"none found. Set one of {', '.join(str(provider.api_key_env) for provider in keyed)}."


def _model(settings: Settings) -> tuple[Health, str]:
    if settings.model is None:
        return "warning", "none chosen. Run `zsx` to pick one, or `zsx config set model PROVIDER/MODEL`."
    endpoint = resolve(settings, settings.model)
    require_key(endpoint.provider)
    facts, where = look_up(endpoint), f"{endpoint.name} at {endpoint.provider.base_url}"
    unknown = ["context_window"] if facts.context_window is None else []
    unknown += [] if facts.is_priced else ["input_price", "output_price"]
    if unknown:
        return (
            "warning",
            f'{where}. Unknown: {", ".join(unknown)}. Set them under [models."{endpoint.name}"].',
        )
    return "ok", f"{where}, {facts.context_window:,} tokens of context, prices known"


def _agents(settings: Settings) -> tuple[Health, str]:
    if settings.agent != NATIVE:
        acp_agent(settings.agents, settings.agent).require_program()
    agents = known_agents(settings)
    installed = ", ".join(agent.name for agent in agents if agent.is_installed)
    missing = [agent.name for agent in agents if not agent.is_installed]
    rest = f". To drive {', '.join(missing)} too, see `zsx agents`." if missing else ""
    return "warning" if settings.agents.keys() & missing else "ok", f"{installed}{rest}"


def _hosts(settings: Settings) -> list[Check]:
    names = [name + " (disabled)" * (not host.enabled) for name, host in settings.hosts.items()]
    if not names:
        return []
    listed = Check("hosts", "ok", f"{', '.join(names)}. `zsx hosts` says whether they answer.")
    return [listed, _program("ssh", "error", "other machines cannot be reached")]


def _notify(folders: Folders, settings: Settings) -> tuple[Health, str]:
    if problem := Claims(folders).failure():
        return "warning", problem
    used = ", ".join(channels_in_use(settings.notify)) or "no channel from here"
    return "ok", f"{used}. `zsx attention --test` sends a sample."


def _lark(folders: Folders) -> tuple[Health, str]:
    from zsx.remote.lark.running import check_setup, lock_path

    lark, is_running = load_settings(folders.config_file).lark, is_held(lock_path(folders))
    try:
        if not is_running:  # one that runs has its own secret
            check_setup(lark, os.environ.get(lark.app_secret_env, ""))
    except ZsxError as error:
        return "warning", str(error)
    standing = "running" if is_running else "`zsx lark` starts the bridge"
    return "ok" if lark.users else "warning", f"{lark.app_id}, {plural(len(lark.users), 'user')}, {standing}"


def _log(folders: Folders) -> tuple[Health, str]:
    with closing(Log(folders.database)) as log:
        log.database.verify()
        log.database.check_writable()
        if is_on_network(str(folders.data)):
            return "warning", (
                f"{folders.database} is on a network file system, where SQLite can damage it."
                " Set ZSX_HOME to a folder on a local disk."
            )
        count = sum(stream.kind == "session" for stream in log.streams())
        return "ok", f"{folders.database}, format {log.database.format_version}, {plural(count, 'session')}"


def _program(name: str, severity: Health, loss: str) -> Check:
    path = shutil.which(name)
    return Check(name, "ok", path) if path else Check(name, severity, f"not on PATH, so {loss}. Install it.")
