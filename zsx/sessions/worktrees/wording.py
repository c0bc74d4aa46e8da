"""How risks and removals are put, the same in the app and on the command line."""

from collections.abc import Sequence

from zsx.core.figures import plural
from zsx.core.text import one_line
from zsx.sessions.worktrees.risks import Risks


def in_brief(risks: Risks) -> str:
    commits = max((each.number for each in risks.commits), default=0)
    parts = [
        plural(len(risks.files), "uncommitted file") if risks.files else "",
        plural(commits, "unmerged commit") if commits else "",
        f"commits in {plural(len(risks.submodules), 'submodule')}" if risks.submodules else "",
        f"a {risks.operation} under way" if risks.operation else "",
    ]
    return ", ".join(filter(None, parts))


def in_full(risks: Risks, most_files: int) -> list[tuple[str, list[str]]]:
    """Headings, each with its lines."""
    lost = [f"the {risks.operation} that is under way"] if risks.operation else []
    lost += [
        f"{plural(each.number, 'unpushed commit')} in the submodule {one_line(each.place)}"
        for each in risks.submodules
    ]
    lost += [f"{file.state:<10} {one_line(file.path)}" for file in risks.files[:most_files]]
    if more := len(risks.files[most_files:]):
        lost.append(f"and {plural(more, 'more file')}")
    kept = [
        f"{plural(each.number, 'commit')} on "
        + (one_line(each.place) or f"a detached HEAD ({each.tip[:7]}), which gets a branch")
        for each in risks.commits
    ]
    sections = (
        ("Lost for good", lost),
        ("Not merged, so kept in the repository", kept),
        ("Ignored by git, and deleted too", [some_of(risks.ignored)] if risks.ignored else []),
    )
    return [(heading, lines) for heading, lines in sections if lines]


def some_of(names: Sequence[str]) -> str:
    more = f" and {len(names) - 6:,} more" if len(names) > 6 else ""
    return ", ".join(one_line(name, 80) for name in names[:6]) + more
