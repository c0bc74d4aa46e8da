"""Short forms of numbers, the same in the app and on the command line."""

from zsx.core.usage import TICKS_PER_DOLLAR, Spend


def short_count(count: int) -> str:
    if count < 1000:
        return str(count)
    if count < 9950:
        return f"{count / 1000:.1f}k"
    if count < 999_500:
        return f"{count / 1000:.0f}k"
    if count < 99_950_000:
        return f"{count / 1e6:.1f}M"
    if count < 999_500_000:
        return f"{count / 1e6:.0f}M"
    return f"{count / 1e9:.2f}B" if count < 9_995_000_000 else f"{count / 1e9:.1f}B"


def short_duration(milliseconds: int) -> str:
    seconds = max(0, milliseconds) // 1000
    for unit, size in (("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= size:
            return f"{seconds // size}{unit}"
    return f"{seconds}s"


def dollars(ticks: int) -> str:
    amount = ticks / TICKS_PER_DOLLAR
    if 0 < amount < 0.0005:
        return "<$0.001"
    return f"${amount:.3f}" if 0 < amount < 0.0095 else f"${amount:,.2f}"


def short_cost(spend: Spend, incomplete: bool = False) -> str:
    """Unknown cost is "$?", never $0; a plus marks a sum that leaves something out."""
    if not spend.unpriced_calls and not incomplete:
        return dollars(spend.cost_ticks)
    return dollars(spend.cost_ticks) + "+" if spend.cost_ticks else "$?"


def share(part: Spend, whole: Spend) -> str:
    """Of the cost, or of the tokens where a price is unknown or nothing was charged."""
    some, everything = (part.cost_ticks, whole.cost_ticks) if whole.is_priced else (part.total, whole.total)
    if not (some and everything):
        return "–"
    return "<1%" if some * 200 <= everything else f"{some / everything:.0%}"


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count:,} {noun}s"
