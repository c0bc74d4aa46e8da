"""A hive's rounds and result, in words."""

from zsx.core import events as ev
from zsx.core.figures import plural
from zsx.core.hive import Hive, Vote, tally
from zsx.core.text import one_line


def opening(hive: Hive) -> ev.SystemNote:
    members = "\n".join(f"Member {number}: {model}" for number, model in enumerate(hive.models, 1))
    rounds = plural(hive.max_rounds, "round")
    return ev.SystemNote("hive", f"Asking a hive of {len(hive.models)}, for up to {rounds}", members)


def round_note(hive: Hive) -> ev.SystemNote:
    size, counts = len(hive.models), tally(hive.votes)
    head = f"Round {len(hive.rounds)}: {sum(count for _, count in counts)} of {size} voted"
    for label, count in counts:
        head += f"\n{'●' * count}{'○' * (size - count)} {label}  {one_line(hive.answers[label], 100)}"
    lines = [
        f"Member {member}, {vote.label or vote.status}: {one_line(vote.reasons, 300)}".rstrip(": ")
        for member, vote in enumerate(hive.votes, 1)
    ]
    return ev.SystemNote("hive", head, "\n".join(lines))


def converged_note(hive: Hive) -> ev.SystemNote:
    return ev.SystemNote("hive_mind_converged", f"The hive converged in round {len(hive.rounds)}")


def result(hive: Hive) -> str:
    """The turn's reply, in Markdown. It is all that the main agent later knows of the hive."""
    size, winner, sections = len(hive.models), hive.majority, []
    if not winner:
        rounds = plural(len(hive.rounds), "round")
        sections.append(
            f"**The hive did not converge.** After {rounds}, no answer had {hive.needed} of {size} votes."
        )
    for label, count in tally(hive.votes):
        lead = "The hive's answer, " if label == winner else "Dissent, " if winner else ""
        held = [_line(hive, index, vote) for index, vote in enumerate(hive.votes) if vote.label == label]
        gap = "\n\n" if "\n" in (answer := hive.answers[label]) else " "
        sections += [f"**{lead}{count} of {size}:**{gap}{answer}", "\n".join(held)]
    if silent := [_line(hive, index, vote) for index, vote in enumerate(hive.votes) if not vote.label]:
        sections += ["**No vote**", "\n".join(silent)]
    return "\n\n".join(sections)


def _line(hive: Hive, index: int, vote: Vote) -> str:
    model = f" ({hive.models[index]})" if len(set(hive.models)) > 1 else ""
    reasons = " ".join(vote.reasons.split()) or ("No reason given." if vote.label else "It was stopped.")
    return f"- Member {index + 1}{model}: {reasons}"
