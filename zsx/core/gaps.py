"""The stretches of a log that were rewound. They stay in the log, and leave the conversation."""

Gaps = tuple[tuple[int, int], ...]  # the first and last seq of each, in order


def gap_with(gaps: Gaps, seq: int) -> tuple[int, int] | None:
    return next((gap for gap in gaps if gap[0] <= seq <= gap[1]), None)


def kept_spans(gaps: Gaps, after: int, to: int) -> list[tuple[int, int]]:
    """What is left of (after, to], as stretches of the same form."""
    starts, ends = [after, *(last for _, last in gaps)], [*(first - 1 for first, _ in gaps), to]
    spans = ((max(start, after), min(end, to)) for start, end in zip(starts, ends, strict=True))
    return [(start, end) for start, end in spans if start < end]


def after_rewind(gaps_then: Gaps, to: int, head: int) -> Gaps:
    """`gaps_then` are those that held at event `to`. Going to just before a rewind thus undoes it."""
    return (*gaps_then, (to + 1, head)) if to < head else gaps_then
