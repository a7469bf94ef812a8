"""A session's pull request while main moves. It holds the session's work, and never undoes main's."""

import pytest

from tests.sessions.test_random_days import SEEDS, Day
from tests.support.sessions import Sessions


class ProposingDay(Day):
    """Each landing is a push, and `base` is what main should hold once the pull request has merged."""

    def __init__(self, rig, pulls, seed=0):
        rig.configure(gates={"sound": "test ! -e broken"})
        super().__init__(rig, Sessions(rig), seed)
        self.pulls = pulls
        rig.git("push", "-q", "origin", "main")

    def extra_steps(self):
        return [self.reviewer, self.red_gate, self.rebase_and_resolve]

    def colleague(self, name=None):
        super().colleague(name)
        self.rig.git("push", "-q", "origin", "main")

    def reviewer(self, name=None):
        if self.pulls:
            clone, name = self.rig.folder / f"clone-{self.fresh()}", name or f"review-{self.fresh()}"
            self.rig.git("clone", "-q", "--branch", "job", self.pulls.remote, clone)
            (clone / name).write_text(text := self.fresh())
            for args in (("add", name), ("commit", "-m", "Review"), ("push",)):
                self.rig.git(*args, cwd=clone)
            self.base[name] = text

    def red_gate(self):
        (self.tree / "broken").touch()
        self.sessions.land("job", "--pr", code=3)
        (self.tree / "broken").unlink()
        self.resolve()

    def squash(self):
        """A squash that keeps no committed line looks like a fresh start, which undoes nothing."""
        self.write()
        self.commit()
        super().squash()

    def rebase_and_resolve(self):
        self.commit()
        self.git("rebase", "--strategy-option=theirs", "main")
        self.take_in("rebase")

    def take_in(self, how):
        """A rebase drops merge commits, and with them whatever was changed in one."""
        changed = list(self.pending)
        self.git("rebase", "--abort")
        super().take_in(how)
        self.pending = {name: self.in_worktree(name) for name in changed}

    def pull_ahead_of_operator(self):
        self.merge()
        self.rig.git("reset", "--hard", "main^")

    def land(self):
        done = self.sessions.land("job", "--pr", code=None)
        if "conflicts" in done.stderr:
            self.resolve()
            done = self.sessions.land("job", "--pr", code=None)
        assert done.returncode == 0 or "nothing new" in done.stderr, (done.stderr, self.story)
        self.base = {name: text for name, text in (self.base | self.pending).items() if text is not None}
        self.pending = {}
        if self.pulls:  # The pull request may conflict with main in the one file that both change.
            assert self.once_merged() | {"shared": ""} == self.base | {"shared": ""}, " ".join(self.story)

    def once_merged(self):
        def git(*args):
            return self.rig.git(*args, cwd=self.pulls.remote, check=False)

        tree = git("merge-tree", "--write-tree", "main", "job").split()[0]
        return {name: git("show", f"{tree}:{name}") for name in git("ls-tree", "--name-only", tree).split()}


@pytest.mark.parametrize("seed", SEEDS)
def test_each_push_holds_the_agents_changes_and_nothing_else(rig, pulls, seed):
    ProposingDay(rig, pulls, seed).play()


@pytest.mark.parametrize(
    "story",
    [
        "write land colleague rebase write land",
        "write land colleague sync reviewer write land",
        "write land colleague merge reviewer write land",
        "write colleague rebase red_gate land",
        "write land colleague sync red_gate write land",
        "write land colleague rebase reviewer red_gate write land",
        "colleague merge land write land",
        "write land squash colleague rebase delete land",
        "write write commit land delete amend colleague sync land",
        "write land colleague rebase red_gate write land",
        "write colleague pull_ahead_of_operator sync land write land",
    ],
)
def test_a_pull_request_undoes_nothing_that_the_session_took_in_from_main(rig, pulls, story):
    day = ProposingDay(rig, pulls)
    for step in story.split():
        getattr(day, step)()
    assert [name for name in day.once_merged() if name.startswith("theirs-")]


def test_a_conflict_that_a_rebase_has_resolved_is_pushed_as_resolved(rig, pulls):
    day = ProposingDay(rig, pulls)
    day.put("shared", "mine")
    day.land()
    day.colleague("shared")
    day.colleague()
    day.git("rebase", "main")
    day.put("shared", "both")
    day.git("add", "shared")
    day.git("-c", "core.editor=true", "rebase", "--continue")
    day.sessions.land("job", "--pr")
    assert day.once_merged() == day.base | {"shared": "both"}


def test_a_conflict_between_main_and_a_reviewers_commit_goes_to_the_agent(rig, pulls):
    day = ProposingDay(rig, pulls)
    for step in (day.write, day.land, lambda: day.reviewer("shared"), lambda: day.colleague("shared")):
        step()
    day.colleague()
    day.rebase()
    assert "conflicts" in day.sessions.land("job", "--pr", code=3).stderr
    day.put("shared", "both")
    day.land()
    assert day.once_merged()["shared"] == "both"


def test_a_landing_after_the_pull_request_has_merged_asks_for_a_pull_first(rig, pulls):
    day = ProposingDay(rig, pulls)
    day.write()
    day.land()
    pulls.squash(pulls[0])
    rig.dagmux("pr", "--run", "job")
    day.write()
    assert "Pull main" in day.sessions.land("job", code=3).stderr
    rig.git("pull", "-q", "--ff-only", "origin", "main")
    Day.land(day)
    assert len(rig.git("rev-list", "origin/main..main").split()) == 1


def test_new_work_does_not_take_the_message_of_a_commit_that_was_pushed(rig, pulls):
    day = ProposingDay(rig, pulls)
    for step in (day.write, day.commit, day.land, day.colleague, day.sync, day.write, day.land):
        step()
    assert day.git("log", "-1", "--format=%s") == "Follow up: Do it"


@pytest.mark.parametrize("then", ["", "sync"])
def test_what_main_removed_after_the_pull_request_merged_stays_removed(rig, pulls, then):
    day = ProposingDay(rig, pulls)
    for name in ("kept", "removed"):
        day.put(name, "1")
    day.land()
    pulls.squash(pulls[0])
    rig.dagmux("pr", "--run", "job")
    rig.git("pull", "-q", "--ff-only", "origin", "main")
    rig.git("rm", "-q", "removed")
    rig.git("commit", "-qm", "Remove it")
    del day.base["removed"]
    if then:
        rig.dagmux("sync", "job")
    day.write()
    Day.land(day)
    assert len(rig.git("rev-list", "origin/main..main").split()) == 2


@pytest.mark.parametrize("steps", ["write land", "red_gate write land"])
def test_a_commit_that_a_rebase_drops_leaves_the_pull_request(rig, pulls, steps):
    day = ProposingDay(rig, pulls)
    for name in "abc":
        day.put(name, name)
        day.commit()
    day.land()
    day.colleague()
    day.git("-c", "sequence.editor=sed -i.bak 2d", "rebase", "--interactive", "main")
    day.pending["b"] = None
    for step in steps.split():
        getattr(day, step)()


def colleagues_pull_request(rig, pulls):
    """Return the worktree of a session on a pull request whose commits add `a` and `b`."""
    rig.git("switch", "-qc", "topic")
    for name in "ab":
        rig.commit({name: "one\ntwo\nthree\n" if name == "a" else "b\n"}, f"Add {name}")
    rig.git("switch", "-q", "main")
    pulls.open("topic")
    return Sessions(rig).new("job", "--pr", "100")


def test_a_removal_reaches_a_colleagues_pull_request_through_a_squash_and_a_rebase(rig, pulls):
    tree = colleagues_pull_request(rig, pulls)
    rig.commit({"later": ""})
    for command in ("reset --soft HEAD~2", "commit -m Both", "rm b", "commit --amend -m One", "rebase main"):
        rig.git(*command.split(), cwd=tree)
    rig.dagmux("land", "job", "--yes")
    assert rig.git("ls-tree", "--name-only", "topic", cwd=pulls.remote).split() == ["README.md", "a", "later"]


def test_the_review_names_a_commit_that_its_author_has_dropped_from_the_pull_request(rig, pulls):
    tree = colleagues_pull_request(rig, pulls)
    rig.git("update-ref", "refs/heads/topic", "topic^", cwd=pulls.remote)
    (tree / "c").touch()
    said = rig.dagmux("land", "job", "--yes").stdout
    assert "Add b (Test)" in said and "Add a (Test)" not in said
