"""`usage` for people: a table that fits the terminal, and notes on what its sums leave out."""

import textwrap
from collections.abc import Sequence
from pathlib import Path

from zsx.cli.hosts.asking import HERE
from zsx.cli.output import cells, cut_to, padded
from zsx.core.figures import plural, short_count
from zsx.core.projects import project_names
from zsx.core.text import one_line
from zsx.sessions.usage_report import Grouping, Usage, price_setting

_OVERHEAD = ("", "", "CACHE", "CACHE", "", "SUB-", "")
_HEAD = ("INPUT", "OUTPUT", "READ", "WRITE", "MAIN", "AGENT", "COST ")
_NARROWEST_NAME = 10
_ONE_LINE_SESSIONS_FROM = 60
_MODELS_NAMED = 10


def usage_table(
    usage: Usage, by: Grouping, titles: dict[str, str], config_file: Path, missing: Sequence[str] = ()
) -> str:
    """`missing` are the hosts that did not answer."""
    import shutil  # which JSON and CSV do without

    is_partial = usage.incomplete or bool(missing)
    width = shutil.get_terminal_size().columns
    figures = [_figures(group) for group in (*usage.by(by).values(), usage)]
    widths = [max(map(len, column)) for column in zip(_OVERHEAD, _HEAD, *figures, strict=True)]
    spare = width - sum(widths) - 2 * is_partial
    room = max(_NARROWEST_NAME, spare - 2 * len(widths))
    names, gap = _names(usage, by, titles, room, width), 2
    if any(cells(name[-1]) > room for name in names):
        room, gap = max(_NARROWEST_NAME, spare - len(widths)), 1
    heading = "WEEK OF" if by == "week" else by.upper()
    name_width = min(room, max(cells(name[-1]) for name in (*names, [heading], ["Total"])))

    def line(name: str, texts: tuple[str, ...], incomplete: bool = False) -> str:
        if cells(name) > name_width:  # it gets a line of its own, as a cut could make two names alike
            return f"{name}\n{line('', texts, incomplete)}"
        numbers = "".join(cell.rjust(size + gap) for cell, size in zip(texts, widths, strict=True))
        return f"{padded(name, name_width)}{numbers}{' *' * incomplete}".rstrip()

    lines = [line("", _OVERHEAD), line(heading, _HEAD)]
    for name, texts, group in zip(names, figures, usage.by(by).values(), strict=False):
        lines += [*name[:-1], line(name[-1], texts, group.incomplete)]
    lines += [
        "─" * (name_width + sum(widths) + gap * len(widths) - 1),
        line("Total", figures[-1], is_partial),
        "",
    ]
    return "\n".join([*lines, *_notes(usage, config_file, missing, max(40, width - 1))])


def _figures(usage: Usage) -> tuple[str, ...]:
    spend, cost = usage.spend, usage.short_cost
    counts = (spend.input, spend.output, spend.cache_read, spend.cache_write)
    counts_by_side = (usage.main.spend.total, usage.subagent.spend.total)
    return (*map(short_count, (*counts, *counts_by_side)), cost if cost.endswith("+") else f"{cost} ")


def _names(usage: Usage, by: Grouping, titles: dict[str, str], room: int, width: int) -> list[list[str]]:
    """Each row's name, in one line or two."""
    groups = usage.by(by)
    if by not in ("project", "session"):
        return [[one_line(key) or (HERE if by == "host" else "(unknown)")] for key in groups]
    projects = project_names(usage.by("project"))
    if by == "project":
        is_roomy = all(cells(cwd) <= room for cwd in groups)
        return [[one_line(cwd if cwd and is_roomy else projects[cwd])] for cwd in groups]
    names = []
    for id, group in groups.items():
        title, first = one_line(titles.get(id) or "untitled"), (group.main.items or group.items)[0]
        where = one_line(f"{first.host} {first.agent} {projects[first.cwd]}")
        if room >= _ONE_LINE_SESSIONS_FROM:
            names.append([cut_to(f"{id[:8]}  {padded(cut_to(where, 22), 22)}  {title}", room)])
        else:
            names.append([cut_to(f"{id[:8]}  {title}", width), cut_to(f"  {where}", room)])
    return names


def _notes(usage: Usage, config_file: Path, missing: Sequence[str], width: int) -> list[str]:
    def wrapped(text: str, indent: str = "  ") -> list[str]:
        return textwrap.wrap(
            text, width, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
        )

    summary = f"{short_count(usage.spend.total)} tokens in {plural(usage.spend.calls, 'request')}."
    if usage.subagent.items:
        summary += f" Main agents cost {usage.main.short_cost}, subagents {usage.subagent.short_cost}."
    lines = wrapped(summary, "")
    if usage.incomplete:
        lines += wrapped(
            "* Incomplete: some requests were not recorded in full, so the true figures are higher."
        )
    if missing:
        lines += wrapped(f"* Incomplete: there was no answer from {', '.join(missing)}.")
    if models := usage.unpriced.by("model"):
        lines += ["", "No price is known for these, so $? and + mark the costs that leave them out:"]
        for model, group in list(models.items())[:_MODELS_NAMED]:
            amounts = (
                f"{short_count(group.spend.total)} tokens, {plural(group.spend.unpriced_calls, 'request')}"
            )
            lines.append(f"  {one_line(model) or '(unknown)'}: {amounts}")
        if len(models) > _MODELS_NAMED:
            lines.append(f"  and {len(models) - _MODELS_NAMED} more, which --json lists")
        if example := next(filter(None, models), None):
            lines += wrapped(f"Give prices, in dollars per million tokens, in {config_file}:", "")
            lines += [f"  {price_setting(example)}", "  input_price = 1.0", "  output_price = 5.0"]
    return lines
