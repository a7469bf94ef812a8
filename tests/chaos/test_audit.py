"""The audit passes a sound history, and fails each of its claims on a history that breaks it."""

import pytest

from tests.chaos import project
from tests.chaos.audit import Audit
from tests.chaos.changes import changes


class History:
    """A round as it should be: the task `a` has written one line, which was approved and has landed."""

    def __init__(self, rig):
        self.rig, self.approved = rig, []
        self.ledger = ["start a a 1", "wrote a a/1 one", "finished a a 1"]
        rig.commit(project.FILES)
        self.start = rig.git("rev-parse", "main")
        self.land({"a/1": "one\n"})

    def land(self, files, reviewed=None):
        self.rig.write(reviewed or files)
        self.rig.git("add", ".")
        self.approved.append(changes(self.rig.git("diff", "--cached")))
        self.rig.commit(files)

    def audit(self):
        ledgers = {"local": [line.split() for line in self.ledger]}
        Audit(self.rig, self.start, ["a"], ledgers, self.approved).check()


def merge_commit(history):
    tree = history.rig.git("commit-tree", "main^{tree}", "-p", "main", "-p", history.start, "-m", "Merge")
    history.rig.git("merge", "--ff-only", tree)


def dropped_landing(history):
    history.land({"b/1": "two\n"})
    history.rig.git("reset", "--hard", "HEAD^")


def empty_commit(history):
    history.rig.git("commit", "--allow-empty", "-m", "Again")


def repeated_line(history):
    history.land({"here/log": "two\n"})
    history.land({"here/log": "two\ntwo\n"})


def second_commit_of_a_task(history):
    history.land({"a/2": "two\n"})


def one_line_more_than_was_reviewed(history):
    history.land({"b/1": "two\nthree\n"}, reviewed={"b/1": "two\n"})


def line_that_is_only_rescued(history):
    history.land({"a/2": "two\n"})
    history.rig.git("update-ref", "refs/dagmux/rescue/a", "main")
    history.rig.git("reset", "--hard", "HEAD^")
    history.rig.git("reflog", "delete", "--rewrite", "main@{1}")
    history.ledger.append("wrote a a/2 two")


def red_tip_that_was_mended(history):
    history.land({"banned": "a/1\n"})
    history.land({"banned": ""})


def green_only_with_an_ignored_file(history):
    history.rig.write({"build/mine": ""})
    history.land({"tests.sh": "test -e build/mine\n"})


def start_after_the_report(history):
    history.ledger += ["hit a", "start a a 1"]


def start_without_a_fault(history):
    history.ledger.insert(0, "start a a 1")


def half_a_landing(history):
    history.rig.write({"b/1": "two\n"})


DAMAGES = {
    merge_commit: "not linear",
    dropped_landing: "not linear: the base dropped",
    empty_commit: "landed twice",
    repeated_line: "landed twice",
    second_commit_of_a_task: "landed twice",
    one_line_more_than_was_reviewed: "never approved",
    line_that_is_only_rescued: "lost, but for a rescue ref: a/2",
    red_tip_that_was_mended: "red in a fresh clone",
    green_only_with_an_ignored_file: "red in a fresh clone",
    start_after_the_report: "started after it had finished",
    start_without_a_fault: "started 2 times",
    half_a_landing: "left in the checkout",
}


@pytest.mark.parametrize("damage", DAMAGES)
def test_the_audit_finds(rig, damage):
    history = History(rig)
    history.audit()
    damage(history)
    with pytest.raises(AssertionError, match=f"^{DAMAGES[damage]}"):
        history.audit()
