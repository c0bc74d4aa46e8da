"""Repeating trials, and printing their medians."""

from collections.abc import Callable, Sequence
from statistics import median, quantiles

Figures = dict[str, float]
Contest = dict[str, Callable[[], Figures]]


def compare(title: str, contest: Contest, runs: int) -> None:
    """They take turns, so that a slow minute of the machine falls on all."""
    rounds = [{name: trial() for name, trial in contest.items()} for _ in range(runs)]
    print(f"\n| {title} | {' | '.join(contest)} |\n|---{'|---' * len(contest)}|")
    for figure in next(iter(rounds[0].values())):
        columns = [sorted(each[name][figure] for each in rounds) for name in contest]
        cells = [f"{median(column):.3g} ({column[0]:.3g} to {column[-1]:.3g})" for column in columns]
        print(f"| {figure} | {' | '.join(cells)} |", flush=True)


def spread(name: str, milliseconds: Sequence[float]) -> Figures:
    at_p99 = quantiles(milliseconds, n=100, method="inclusive")[98]
    return {f"{name}, ms": median(milliseconds), f"{name} at p99, ms": at_p99}
