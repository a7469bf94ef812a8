"""The host on which this process runs: worktrees, processes, panes and mailboxes."""
