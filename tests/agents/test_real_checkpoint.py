"""The main job on real input: Claude Code works through a GSD phase, approved by keys in the TUI."""

import shutil
from pathlib import Path

import pytest

from dagmux.plan.load import load_plan
from tests.support.rig import until
from tests.support.wires import Say, Shell

PHASE = Path(__file__).parents[3] / "shared/plans/gsd/whole-checkpoint/01-package-scaffolding-install"
DECIDING = "\n y "
"""The footer of every decision opens with the key that says yes."""
FEEDBACK = "Annualise the Sharpe ratio"

pytestmark = [pytest.mark.agents, pytest.mark.timeout(900)]


class Cockpit:
    """The TUI in a tmux window, and a person at its keyboard."""

    def __init__(self, real, *arguments):
        self.real = real
        size = ("-x", "160", "-y", "48")
        command = ("dagmux", *arguments, ";", "set-option", "-w", "remain-on-exit", "on")
        real.rig.tmux("new-session", "-d", "-s", "desk", *size, "-c", real.rig.repo, *command)

    def screen(self):
        return self.real.rig.tmux("capture-pane", "-p", "-t", "=desk:")

    def sees(self, *texts):
        until(
            lambda: all(text in self.screen() for text in texts),
            lambda: f"{texts}\n{self.screen()}\n{self.real.describe()}",
        )

    def press(self, *keys):
        self.real.rig.tmux("send-keys", "-t", "=desk:", *keys)

    def decide(self, reason=""):
        """Open the first decision, and say yes to it, or no with a reason."""
        decision, *others = self.real.run().queue()
        self.sees("(Space)")
        self.press("Space")
        self.sees(DECIDING)
        if reason:
            self.press("n")
            self.sees(f"Reject {decision.id}")
            self.press("-l", reason)
            self.sees(reason)
        self.press("Enter" if reason else "y")
        until(lambda: self.real.run().decisions.get(decision.id) != decision, self.screen)
        if decision.kind == "review" and any(other.kind == "review" for other in others):
            self.sees(DECIDING)  # The next review opens by itself.
            self.press("Escape")
        until(lambda: DECIDING not in self.screen(), self.screen)


def written(task):
    """A command that writes each of the task's files, with the texts that its plan demands."""
    folders = sorted({str(Path(file).parent) for file in task.files})
    texts = {file: " ".join([task.id, *task.must_contain.get(file, ())]) for file in task.files}
    return Shell(
        " && ".join([f"mkdir -p {' '.join(folders)}", *(f"echo '{t}' > {f}" for f, t in texts.items())])
    )


@pytest.mark.skipif(not PHASE.is_dir(), reason="the collection of real plans is not beside the checkout")
def test_a_gsd_phase_runs_from_start_to_landing_by_keys(real):
    rig, model = real.rig, real.model
    phase = rig.repo / ".planning/phases" / PHASE.name
    shutil.copytree(PHASE, phase, ignore=shutil.ignore_patterns("*SUMMARY.md"))
    rig.git("add", ".")
    rig.git("commit", "-qm", "Plan the phase")
    *makers, last = load_plan(str(phase), rig.repo).tasks
    for task in makers:
        model.when(f"GSD plan `{task.id}-PLAN.md`", written(task), Say("All written.\n## TASKS COMPLETE"))
    model.when(
        f"rejected your work:\n{FEEDBACK}",
        Shell("echo annualised >> references/metrics.py"),
        Shell("dagmux worker done -m mended"),
    )
    model.when(f"GSD plan `{last.id}-PLAN.md`", Shell("dagmux worker done -m 'Try the install.'"))

    def queue(length, kind):
        until(lambda: [d.kind for d in real.run().queue()] == [kind] * length, real.describe)

    cockpit = Cockpit(real, "run", str(phase), "--slots", "3")
    cockpit.sees("y start", "01-04")
    cockpit.press("y")

    # Three work side by side, and each asks before it writes.
    queue(3, "attention")
    assert [decision.cause for decision in real.run().queue()] == ["permission"] * 3
    for _ in makers:
        cockpit.decide()

    queue(3, "review")
    for decision in real.run().queue():
        cockpit.decide(FEEDBACK if decision.id == "01-02" else "")
    for kind in ("attention", "review"):
        queue(1, kind)
        assert rig.states()[last.id] == "pending"
        cockpit.decide()

    queue(1, "review")
    assert rig.states() == {"01-01": "merged", "01-02": "merged", "01-03": "merged", "01-04": "review"}
    cockpit.decide()
    queue(1, "land")
    cockpit.decide()
    rig.wait_run("landed")

    assert all((rig.repo / file).is_file() for task in makers for file in task.files)
    first = " ".join(["01-02", *makers[1].must_contain["references/metrics.py"]])
    assert (rig.repo / "references/metrics.py").read_text() == f"{first}\nannualised\n"
    assert [task["attempt"] for task in rig.status()["tasks"]] == [1, 2, 1, 1]
    assert rig.git("status", "--porcelain") == ""
