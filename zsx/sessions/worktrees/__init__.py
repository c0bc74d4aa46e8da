"""The git worktrees that zsx makes for sessions."""
