"""What config.toml can say."""

from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, field

from zsx.config.agents import AgentSettings, agent_problems
from zsx.config.hive import HiveSettings
from zsx.config.hosts import HostSettings, host_problems
from zsx.config.keymap import key_problems
from zsx.config.lark import LarkSettings, lark_problems
from zsx.config.lessons import LessonSettings
from zsx.config.mcp_servers import McpServer, server_problems
from zsx.config.panes import PaneSettings
from zsx.config.roles import RoleSettings, role_problems
from zsx.config.tables import Count, Positive, Table
from zsx.config.toml_files import ConfigError, convert, dotted, parse, read_text, suggestion
from zsx.config.web import WebSettings, web_problems
from zsx.core.driven import NATIVE
from zsx.core.rules import RULE_TOOLS, split_rule
from zsx.core.text import revealed
from zsx.core.values import Effort, Mode

WireProtocol = Literal["openai-chat", "openai-responses", "anthropic", "gemini"]
_Share = Annotated[float, Meta(gt=0, le=1)]
_Price = Annotated[float, Meta(ge=0, le=1e9)]


class ProviderSettings(Table, frozen=True):
    """For a built-in provider, a key that is left out keeps its built-in value."""

    protocol: WireProtocol | None = None
    base_url: str | None = None
    api_key_env: str | None = None
    anthropic_version: str | None = None
    chain: bool = False  # openai-responses: continue from the last response, which the provider then stores


class ModelSettings(Table, frozen=True):
    """Prices are in dollars per million tokens."""

    context_window: Count | None = None
    max_output_tokens: Count | None = None
    reasoning: bool | None = None
    effort: Effort | None = None
    input_price: _Price | None = None
    output_price: _Price | None = None
    cache_read_price: _Price | None = None
    cache_write_price: _Price | None = None


class Permissions(Table, frozen=True):
    allow: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()


class Limits(Table, frozen=True):
    max_steps: Count = 100
    max_cost: Positive | None = None  # dollars a turn
    max_subagents: Count = 4  # at once, on each level of one session
    max_depth: Count = 2  # levels of subagents
    retries: Annotated[int, Meta(ge=0)] = 5
    stall_timeout: Positive = 300.0
    auto_continue: bool = True  # go on once a quota resets
    repeat_window: Count = 20  # calls
    repeat_warning: Count = 3
    repeat_limit: Count = 6
    empty_replies: Count = 3


class ContextSettings(Table, frozen=True):
    """Shares are of the model's window, ages are in prompts, and lengths are in characters."""

    compact_at: _Share = 0.85
    keep_recent: _Share = 0.2
    prune_at: _Share = 0.5
    prune_every: Count = 3
    trim_age: Count = 3
    trim_over: Count = 4000
    trim_keep: Count = 1500
    clear_age: Count = 10


class Review(Table, frozen=True):
    enabled: bool = True
    model: str | None = None  # None: the session's
    max_steps: Count = 10


class Ui(Table, frozen=True):
    kitty_keyboard: bool = False
    mouse: bool = True


class Notify(Table, frozen=True):
    bell: bool = True
    title: bool = True
    desktop: Literal["auto", "osc9", "osc99", "osc777", "system", "off"] = "auto"
    command: str = ""
    finished: bool = True  # false: only when a session needs the user


class RepositorySettings(Table, frozen=True):
    setup: str | None = None


class Worktrees(Table, frozen=True):
    folder: str | None = None
    branch_prefix: str = "zsx/"
    setup: str = ""
    setup_timeout: Positive = 900.0
    repositories: dict[str, RepositorySettings] = {}  # by the folder of the main checkout


class SourceSettings(Table, frozen=True):
    enabled: bool = True
    folders: tuple[str, ...] = ()  # besides the agent's own


class Watch(Table, frozen=True):
    enabled: bool = True
    poll: bool = False  # for file systems that give no notifications, such as NFS


class Settings(Table, frozen=True):
    agent: str = NATIVE
    model: str | None = None
    effort: Effort | None = None
    mode: Mode = "ask"
    theme: str = "zsx-dark"
    providers: dict[str, ProviderSettings] = {}
    models: dict[str, ModelSettings] = {}
    permissions: Permissions = field(default_factory=Permissions)
    limits: Limits = field(default_factory=Limits)
    context: ContextSettings = field(default_factory=ContextSettings)
    mcp: dict[str, McpServer] = {}
    agents: dict[str, AgentSettings] = {}
    roles: dict[str, RoleSettings] = {}
    review: Review = field(default_factory=Review)
    hive: HiveSettings = field(default_factory=HiveSettings)
    lessons: LessonSettings = field(default_factory=LessonSettings)
    panes: PaneSettings = field(default_factory=PaneSettings)
    ui: Ui = field(default_factory=Ui)
    notify: Notify = field(default_factory=Notify)
    worktrees: Worktrees = field(default_factory=Worktrees)
    watch: Watch = field(default_factory=Watch)
    sources: dict[str, SourceSettings] = {}
    hosts: dict[str, HostSettings] = {}
    web: WebSettings = field(default_factory=WebSettings)
    lark: LarkSettings = field(default_factory=LarkSettings)
    keys: dict[str, str | list[str]] = {}


def load_settings(path: Path) -> Settings:
    """A broken file is an error, never the defaults: falling back would drop its deny rules."""
    from zsx.config.credentials import learn_keys

    learn_keys(settings := parse_settings(read_text(path), path))
    return settings


def parse_settings(text: str, path: Path) -> Settings:
    return checked_settings(parse(text, path), path)


def checked_settings(data: dict[str, Any], path: Path) -> Settings:
    from zsx.config.endpoints import endpoint_problems

    settings = convert(data, Settings, path)
    for problem in (
        *endpoint_problems(settings),
        *rule_problems(settings.permissions),
        *_repository_problems(settings.worktrees),
        *server_problems(settings.mcp),
        *agent_problems(settings.agent, settings.agents),
        *role_problems(settings.roles),
        *host_problems(settings.hosts),
        *web_problems(settings.web),
        *lark_problems(settings.lark),
        *key_problems(settings.keys),
    ):
        raise ConfigError(path, problem)
    return settings


def _repository_problems(worktrees: Worktrees) -> list[str]:
    return [
        f"{dotted(['worktrees', 'repositories', folder])} must name a folder, starting with / or ~."
        for folder in worktrees.repositories
        if not (folder.startswith(("/", "~")) and folder.isprintable())
    ]


def rule_problems(permissions: Permissions) -> list[str]:
    problems = []
    for name, rules in (("allow", permissions.allow), ("deny", permissions.deny)):
        for rule in rules:
            where = f'{dotted(["permissions", name])}: "{rule}"'
            if name == "deny" and revealed(rule) != rule:  # as pasted from a web page: it would deny nothing
                problems.append(f"{revealed(where)} holds an invisible character. Retype it, or put * there.")
            elif rule.startswith("mcp__"):
                problems.append(f'{where} is not a rule. Write it like "mcp(SERVER)" or "mcp(SERVER/TOOL)".')
            elif (parts := split_rule(rule)) is None:
                problems.append(f'{where} is not a rule. Write it like "bash(git status *)" or "read(.env)".')
            elif parts[0] not in RULE_TOOLS:
                problems.append(f"{where} names no tool that rules cover. {suggestion(parts[0], RULE_TOOLS)}")
    return problems
