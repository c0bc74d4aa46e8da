"""The usage panel: the main work beside what reviews and other roles cost."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from rich.style import Style

from zsx.core.figures import plural, share, short_cost, short_count
from zsx.core.runtime import SessionRuntime
from zsx.core.usage import Spend
from zsx.ui import marks
from zsx.ui.dialogs.browser import Page
from zsx.ui.rows import BOLD, Row, paragraph, row, span

if TYPE_CHECKING:
    from zsx.ui.dialogs.panels import Panels

_WIDE = 90


def usage(panels: "Panels", width: int) -> Page:
    palette, state = panels.desk.palette, panels.desk.shown
    ledger, context, total = state.usage, state.context, state.usage.total
    is_wide = width >= _WIDE

    def line(label: str, ink: Style, *cells: str) -> Row:
        sizes = (12, 12, 12, 12, 9, 10) if is_wide else (9, 11, 9, 7, 8, 10)
        figures = "".join(f"{cell:>{size}}" for cell, size in zip(cells, sizes, strict=True))
        return row(width, [span(label, ink)], [span(figures, ink)])

    def figures(label: str, spend: Spend, ink: Style = palette.text) -> Row:
        counts = (spend.input, spend.cache_read, spend.cache_write, spend.output)
        cells = (f"{count:,}" if is_wide else short_count(count) for count in counts)
        return line(label, ink, *cells, short_cost(spend), share(spend, total))

    whole = "of cost" if total.is_priced else "of tokens"
    rows = [
        line("", palette.muted, "uncached", "from cache", "to cache", "output", "cost", whole),
        figures("main", ledger.main),
        figures("subagents", ledger.subagent),
        *(figures(f"  {label}", spend, palette.muted) for label, spend in _roles(state)),
        figures("total", total, palette.text + BOLD),
        Row(),
        *(figures(model, spend) for model, spend in ledger.by_model.items() if spend.calls),
    ]
    if context.fullness is None:
        size = [span(f"{context.tokens:,} tokens; the model's window is unknown", palette.text)]
    else:
        words = f" {marks.fullness(context)} · {context.tokens:,} of {context.window:,}"
        size = [*marks.gauge(context.fullness, 24, palette), span(words, palette.text)]
    work = (plural(state.prompts, "prompt"), plural(total.calls, "request"), plural(state.edit_count, "edit"))
    rows += [
        Row(),
        row(
            width,
            [span("context  ", palette.muted), *size],
            [span("/context", palette.muted)],
        ),
        row(width, [span("work     ", palette.muted), span(" · ".join(work), palette.text)]),
    ]
    if total.unpriced_calls:
        model = next((model for model, spend in ledger.by_model.items() if spend.unpriced_calls), "")
        advice = (
            f'A price is unknown. Set input_price and output_price under [models."{model}"] in config.toml.'
        )
        rows += [Row(), *paragraph(advice, width, palette.muted)]
    if ledger.incomplete:
        advice = "Some usage was never recorded, so the true figures are higher."
        rows += [Row(), *paragraph(advice, width, palette.muted)]
    return Page(rows, [])


def _roles(state: SessionRuntime) -> Iterator[tuple[str, Spend]]:
    """A role's models are told only where there is more to say than the session's own."""
    for role, spend in state.usage.roles().items():
        yield role, spend
        if list(models := state.usage.by_role[role]) != [state.model]:
            yield from ((f"  {model}", part) for model, part in models.items())
