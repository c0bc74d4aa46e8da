"""What config.toml can say."""

from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from zsx.config.keymap import key_problems
from zsx.config.toml_files import ConfigError, convert, dotted, parse, read_text, suggestion
from zsx.core.rules import RULE_TOOLS, split_rule
from zsx.core.values import Mode

WireProtocol = Literal["openai-chat", "anthropic"]
_Count = Annotated[int, Meta(ge=1)]
_Price = Annotated[float, Meta(ge=0, le=1e9)]
_Positive = Annotated[float, Meta(gt=0, le=1e9)]


class _Table(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class ProviderSettings(_Table, frozen=True):
    """For a built-in provider, a key that is left out keeps its built-in value."""

    protocol: WireProtocol | None = None
    base_url: str | None = None
    api_key_env: str | None = None
    anthropic_version: str | None = None


class ModelSettings(_Table, frozen=True):
    """Prices are in dollars per million tokens."""

    context_window: _Count | None = None
    max_output_tokens: _Count | None = None
    reasoning: bool | None = None
    input_price: _Price | None = None
    output_price: _Price | None = None
    cache_read_price: _Price | None = None
    cache_write_price: _Price | None = None


class Permissions(_Table, frozen=True):
    allow: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()


class Limits(_Table, frozen=True):
    max_steps: _Count = 100
    max_cost: _Positive | None = None  # dollars a turn
    max_subagents: _Count = 4  # at once, in one session
    retries: Annotated[int, Meta(ge=0)] = 5
    stall_timeout: _Positive = 300.0
    auto_continue: bool = True  # go on once a quota resets


class Review(_Table, frozen=True):
    enabled: bool = True
    max_steps: _Count = 10


class Ui(_Table, frozen=True):
    kitty_keyboard: bool = False
    mouse: bool = True


class Notify(_Table, frozen=True):
    bell: bool = True
    title: bool = True
    desktop: Literal["auto", "osc9", "osc99", "osc777", "system", "off"] = "auto"
    command: str = ""
    finished: bool = True  # false: only when a session needs the user


class RepositorySettings(_Table, frozen=True):
    setup: str | None = None


class Worktrees(_Table, frozen=True):
    folder: str | None = None
    branch_prefix: str = "zsx/"
    setup: str = ""
    setup_timeout: _Positive = 900.0
    repositories: dict[str, RepositorySettings] = {}  # by the folder of the main checkout


class SourceSettings(_Table, frozen=True):
    enabled: bool = True
    folders: tuple[str, ...] = ()  # besides the agent's own


class Watch(_Table, frozen=True):
    enabled: bool = True
    poll: bool = False  # for file systems that give no notifications, such as NFS


class Settings(_Table, frozen=True):
    model: str | None = None
    mode: Mode = "ask"
    theme: str = "zsx-dark"
    providers: dict[str, ProviderSettings] = {}
    models: dict[str, ModelSettings] = {}
    permissions: Permissions = field(default_factory=Permissions)
    limits: Limits = field(default_factory=Limits)
    review: Review = field(default_factory=Review)
    ui: Ui = field(default_factory=Ui)
    notify: Notify = field(default_factory=Notify)
    worktrees: Worktrees = field(default_factory=Worktrees)
    watch: Watch = field(default_factory=Watch)
    sources: dict[str, SourceSettings] = {}
    keys: dict[str, str | list[str]] = {}


def load_settings(path: Path) -> Settings:
    """A broken file is an error, never the defaults: falling back would drop its deny rules."""
    return parse_settings(read_text(path), path)


def parse_settings(text: str, path: Path) -> Settings:
    from zsx.config.endpoints import endpoint_problems

    settings = convert(parse(text, path), Settings, path)
    for problem in (
        *endpoint_problems(settings),
        *_rule_problems(settings.permissions),
        *_repository_problems(settings.worktrees),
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


def _rule_problems(permissions: Permissions) -> list[str]:
    problems = []
    for name, rules in (("allow", permissions.allow), ("deny", permissions.deny)):
        for rule in rules:
            where = f'{dotted(["permissions", name])}: "{rule}"'
            if (parts := split_rule(rule)) is None:
                problems.append(f'{where} is not a rule. Write it like "bash(git status *)" or "read(.env)".')
            elif parts[0] not in RULE_TOOLS:
                problems.append(f"{where} names no tool that rules cover. {suggestion(parts[0], RULE_TOOLS)}")
    return problems
