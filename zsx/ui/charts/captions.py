"""The words and figures round a chart: the headline, the legend and the chosen part's detail."""

from collections.abc import Callable, Sequence

from rich.segment import Segment
from textual.renderables.digits import Digits

from zsx.core.figures import short_count
from zsx.core.text import one_line
from zsx.sessions.usage_report import Usage, price_setting
from zsx.ui.charts.look import Look
from zsx.ui.charts.ranking import percent
from zsx.ui.charts.subject import Subject, amount, amount_text
from zsx.ui.rows import BOLD, Item, Row, bar, row, span, width_of

_GAP = Segment("   ")
_TILE_GAP = 4


def headline(look: Look, subject: Subject, switch: Callable[[], object]) -> Row:
    palette = look.palette
    total = span(amount_text(subject.usage, look.measure), palette.accent + BOLD)
    items = [Item([total, span(f" {_total_words(look, subject)}", palette.muted)], switch)]
    items += [
        Item([span(figure, palette.text), span(f" {words}", palette.muted)])
        for figure, words in _facts(look, subject)
    ]
    return bar(look.width, items, [], _GAP)


def large_headline(look: Look, subject: Subject, switch: Callable[[], object]) -> list[Row]:
    """The total in tall digits, and beside it as many other facts as fit."""
    palette, text = look.palette, amount_text(subject.usage, look.measure)
    figure = text.rstrip("+kMB")
    drawn = [each for each in Digits(figure).render(palette.muted) if isinstance(each, Segment)][::2]
    lines = [[span(each.text.replace("•", "."), palette.accent)] for each in drawn]
    words = _total_words(look, subject)
    lines[1].append(span(text.removeprefix(figure), palette.accent + BOLD))
    lines[1].append(span(f" {words}", palette.muted))
    room = look.width - 3 - max(map(width_of, lines))
    tiles: list[list[Segment]] = [[], [], []]
    for figure, words in _facts(look, subject):
        if (room := room - (size := max(len(figure), len(words)) + _TILE_GAP)) >= 0:
            tiles[0].append(span(figure.rjust(size), palette.text + BOLD))
            tiles[1].append(span(words.rjust(size), palette.muted))
    return [row(look.width, line, beside, click=switch) for line, beside in zip(lines, tiles, strict=True)]


def _total_words(look: Look, subject: Subject) -> str:
    return f"{'tokens ' if look.measure == 'tokens' else ''}{subject.words}"


def _facts(look: Look, subject: Subject) -> list[tuple[str, str]]:
    usage, measure = subject.usage, look.measure
    spend, sessions = usage.spend, len(usage.by("session"))
    facts = [(short_count(spend.total), "tokens") if measure == "cost" else (usage.short_cost, "cost")]
    if spend.cache_read:
        facts.append((percent(spend.cache_read, spend.prompt), "cached"))
    if by_subagents := amount(usage.subagent, measure):
        facts.append((percent(by_subagents, amount(usage, measure)), "subagents"))
    facts.append((f"{sessions:,}", "session" if sessions == 1 else "sessions"))
    if (before := amount(subject.before, measure)) and (change := amount(usage, measure) / before) < 10:
        facts.append(
            (f"{'↑' if change >= 1 else '↓'} {abs(change - 1):.0%}", f"on prior {subject.span.label.lower()}")
        )
    return facts


def legend(look: Look, usage: Usage) -> list[Row]:
    """Every agent is named: the amounts give way first, and then it takes another row."""
    agents = usage.by("agent")

    def entries(with_amounts: bool) -> list[list[Segment]]:
        return [
            [
                look.swatch(agent),
                span(f" {look.label(agent)}", look.palette.text),
                span(f" {amount_text(agents[agent], look.measure)}" * with_amounts, look.palette.muted),
            ]
            for agent in look.fills
            if agent in agents
        ]

    fits = sum(width_of(entry) + 3 for entry in entries(True)) <= look.width + 1
    lines: list[list[Segment]] = [[]]
    for entry in entries(fits):
        if lines[-1] and width_of([*lines[-1], _GAP, *entry]) > look.width - 2:
            lines.append([])
        lines[-1] += [_GAP, *entry] if lines[-1] else entry
    return [row(look.width, line) for line in lines]


def detail(look: Look, name: Sequence[Segment], usage: Usage) -> list[Row]:
    palette, spend = look.palette, usage.spend

    def pair(words: str, figure: str) -> Item:
        return Item([span(f"{words} ", palette.muted), span(figure, palette.text)])

    if not usage.items:
        return [row(look.width, name), row(look.width, [span("Nothing was spent", palette.muted)])]
    counts = {"input": spend.input, "output": spend.output}
    counts |= {"cache read": spend.cache_read, "cache write": spend.cache_write}
    figures = [pair(words, short_count(count)) for words, count in counts.items()]
    sides = [
        pair(words, amount_text(side, look.measure) if side.items else "–")
        for words, side in (("main", usage.main), ("subagent", usage.subagent))
    ]
    agents = usage.by("agent")
    by_agent = [
        Item([look.swatch(agent), span(f" {amount_text(agents[agent], look.measure)}", palette.muted)])
        for agent in look.fills
        if agent in agents and len(agents) > 1
    ]
    marks = [Item([span("incomplete", palette.warning)])] if usage.incomplete else []
    return [
        bar(look.width, [Item(name), *by_agent], sides if look.width >= 60 else [], _GAP),
        bar(look.width, figures, marks, _GAP),
    ]


def gaps(look: Look, usage: Usage) -> str:
    """What the sums leave out, in as many words as fit on a line."""
    if not (models := usage.unpriced.by("model")):
        return "A + marks a sum with requests that were not recorded in full." if usage.incomplete else ""
    tokens, setting = short_count(usage.unpriced.spend.total), price_setting(one_line(next(iter(models)), 60))
    of_models = f" of {len(models)} models" if len(models) > 1 else ""
    long = f"No price for {tokens} tokens{of_models}: set input_price and output_price for {setting} in config.toml"
    return (
        long if len(long) <= look.width - 2 else f"No price for {tokens} tokens: set {setting} in config.toml"
    )
