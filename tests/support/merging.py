"""Scripted workers for the tests of checks and merging, and what they and the engine left on record."""

import json
import shlex
import textwrap

AGENT = """
    set -e
    cp "$DAGMUX_BRIEF" "$OUT/brief.$DAGMUX_TASK.$DAGMUX_ATTEMPT"
    again() { [ "$DAGMUX_ATTEMPT" -gt 1 ]; }
    hold() { until [ -e "$OUT/$1" ]; do sleep 0.1; done; }
    . "$OUT/work.$DAGMUX_TASK"
"""


def task(rig, id, script, **keys):
    """An agent's task. In its `script`, `again` is true after a send-back, and `hold X` awaits $OUT/X."""
    rig.agent(AGENT)
    (rig.out / f"work.{id}").write_text(textwrap.dedent(script))
    return {"id": id, "prompt": f"Do {id}.", **keys}


def put(files):
    """A script that writes these files."""
    return "".join(
        f'mkdir -p "$(dirname {shlex.quote(path)})"; printf %s {shlex.quote(text)} > {shlex.quote(path)}\n'
        for path, text in files.items()
    )


def brief(rig, id, attempt=1):
    return rig.wait_file(f"brief.{id}.{attempt}")


def events(rig, kind):
    entries = map(json.loads, rig.dagmux("events", "--json").stdout.splitlines())
    return [entry for entry in entries if entry["kind"] == kind]


def rungs(rig):
    """What resolved each task's merge, in the order in which they merged."""
    return {entry["task"]: entry["data"]["rung"] for entry in events(rig, "merge")}


def start_together(rig, *tasks, **keys):
    """Run the tasks from one base, until all of them wait for review. None is merged aside meanwhile."""
    rig.configure(merge={"before_review": False, **rig._config.get("merge", {})})
    rig.start(*tasks, flags=("--slots", len(tasks)), **keys)
    rig.until(lambda status: all(task["state"] == "review" for task in status["tasks"]))


def merge_in_turn(rig, *ids):
    for id in ids:
        rig.wait_task(id, "review")
        rig.dagmux("approve", id)
        rig.wait_task(id, "merged")
