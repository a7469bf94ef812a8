"""The repository, the settings and the plans of a round."""

import shlex
import subprocess
from pathlib import Path

WORKER = str(Path(__file__).with_name("worker.sh"))
MOMENT = f"sh {shlex.quote(str(Path(__file__).with_name('moment.sh')))}"

FILES = {
    ".gitignore": "build/\n",
    "base.lock": "0\n",
    "banned": "",
    "shared.txt": "top\n",
    # Only a worktree that is prepared before its task starts is on no branch and has a mailbox.
    "setup.sh": """
mkdir -p build
git ls-files '*.lock' | xargs cat > build/installed
git symbolic-ref -q HEAD > /dev/null || touch build/early
""",
    "tests.sh": """
for file in poison/bad $(cat banned); do [ -e $file ] && echo "$file is there" && exit 1; done
grep '^<<<<<<<' shared.txt && exit 1
git ls-files '*.lock' | xargs cat | cmp - build/installed
""",
}
SETUP, GATE = "sh setup.sh", "sh tests.sh"
CONFIG = {
    "agent": "stays",
    "agents": {
        "exits": {"command": ["sh", WORKER, "exits"]},
        "stays": {"command": ["sh", WORKER, "stays"], "interactive": True},
        "session": {"command": ["sh", WORKER, "session"], "interactive": True},
    },
    "review": "human",
    "ahead": 8,
    "merge": {"history": "linear"},
    "gates": {"tests": f'{MOMENT} gates; {GATE} && git rev-parse "HEAD^{{tree}}" >> "$OUT/gated"'},
    "worktree": {"snapshot_seconds": 1, "setup": [f"{MOMENT} setup", SETUP], "setup_inputs": ["**/*.lock"]},
}

# A run that uses a host prepares nothing early, so it takes two plans to have both.
PLANS = {
    "near": [
        {"id": "first", "agent": "exits"},
        {"id": "second", "deps": ["first"]},
        {"id": "split-parallel"},
        {"id": "poison", "agent": "exits"},
        {"id": "outdated", "deps": ["poison"], "agent": "exits"},
        {"id": "last", "deps": ["second", "split-parallel"], "agent": "exits", "verify": ["sleep 0.2"]},
    ],
    "far": [
        {"id": "remote-1", "host": "box"},
        {"id": "remote-2", "deps": ["remote-1"], "agent": "exits"},
        {"id": "split-sequential", "host": "local"},
        {"id": "asker", "deps": ["remote-2"]},
    ],
}
HOSTS = {"near": [], "far": ["box", "local"], "here": [], "there": ["box"]}
"""The hosts that are chosen for each run. The runs that have no plan are sessions."""
SESSIONS = [name for name in HOSTS if name not in PLANS]
TASKS = [*(task["id"] for plan in PLANS.values() for task in plan), "piece-parallel", "piece-sequential"]
REWORKED_BENEATH = {"first": "second", "remote-1": "remote-2"}
"""Each of these is rejected once, after the task that depends on it has started on its work."""


def furnish(rig, host):
    rig.commit(FILES)
    rig.configure(**CONFIG)
    host.define(slots=2, lost_minutes=0.08, on_lost="move")
    for machine in (rig, host):
        for name in ("ledger", "read", "gated", "published"):
            (machine.out / name).touch()
    hook = rig.repo / ".git/hooks/reference-transaction"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text(f"""#!/bin/sh
[ -n "$OUT" ] || exit 0
while read old new ref; do case $1:$ref:$new in
    prepared:*/integration:*[!0]*) echo $new >> "$OUT/published"; {MOMENT} publishing;;
    prepared:refs/heads/main:*) {MOMENT} landing;;
    committed:refs/heads/main:*) {MOMENT} landed;;
esac; done
""")
    hook.chmod(0o755)


def run_unharmed(rig, *command, cwd=None):
    """Run a command without the rig's mark, so that no fault hits it."""
    env = {name: value for name, value in rig.env.items() if name not in ("TMUX_TMPDIR", "OUT")}
    env["GIT_OPTIONAL_LOCKS"] = "0"
    return subprocess.run(command, cwd=cwd or rig.repo, env=env, capture_output=True, text=True)
