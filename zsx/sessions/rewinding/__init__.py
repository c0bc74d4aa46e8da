"""Going back to before a prompt, in the conversation, the files or both. The log is never rewritten.

`plan_rewind` and `plan_undo` change nothing, and give all that a preview shows. `apply_rewind` carries a plan out.
"""

from zsx.sessions.rewinding.applying import apply_rewind
from zsx.sessions.rewinding.planning import plan_rewind, plan_undo, prompts_of
from zsx.sessions.rewinding.values import Conflicts, Prompt, Restore, Rewind, What

__all__ = [
    "Conflicts",
    "Prompt",
    "Restore",
    "Rewind",
    "What",
    "apply_rewind",
    "plan_rewind",
    "plan_undo",
    "prompts_of",
]
