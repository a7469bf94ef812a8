"""A session whose agent and operator use git in any order. Each landing holds the agent's changes alone."""

import os
import random

import pytest

SEEDS = range(int(os.environ.get("DAGMUX_TEST_DAYS", "3")))
STEPS = 30


class Day:
    """`base` is what main should hold, and `pending` what the agent has changed since. None is a deletion."""

    def __init__(self, rig, sessions, seed):
        self.rig, self.sessions, self.draw = rig, sessions, random.Random(seed)
        rig.commit({"shared": "0\n"})
        self.tree, self.starts, self.serial = sessions.new("job"), 1, 0
        self.base, self.pending, self.story = self.on_main(), {}, []

    def play(self):
        often = [self.write, self.edit, self.commit, self.colleague, self.land, self.sync]
        seldom = [self.delete, self.clash, self.amend, self.squash, self.merge, self.rebase]
        seldom += [self.start_over, self.undo_sync, self.close, *self.extra_steps()]
        for step in (*self.draw.choices(often * 2 + seldom, k=STEPS), self.write, self.land):
            self.take(step)

    def extra_steps(self):
        return []

    def take(self, step):
        self.story.append(step.__name__)
        step()

    def git(self, *args):
        return self.rig.git(*args, cwd=self.tree, check=False)

    def on_main(self):
        return {name: self.rig.git("show", f"main:{name}") for name in self.rig.git("ls-files").split()}

    def fresh(self):
        self.serial += 1
        return str(self.serial)

    def put(self, name, text):
        if text is None:
            (self.tree / name).unlink(missing_ok=True)
        else:
            (self.tree / name).write_text(f"{text}\n")
        self.pending[name] = text

    def own_file(self):
        return self.draw.choice(sorted(path.name for path in self.tree.glob("own-*")) or ["own-0"])

    def write(self):
        self.put(f"own-{self.fresh()}", self.fresh())

    def edit(self):
        self.put(self.own_file(), self.fresh())

    def delete(self):
        if (self.tree / (name := self.own_file())).exists():
            self.put(name, None)

    def colleague(self, name=None):
        name, text = name or f"theirs-{self.fresh()}", self.fresh()
        self.rig.commit({name: f"{text}\n"}, f"Theirs {text}")
        self.base[name] = text

    def clash(self):
        self.put("shared", self.fresh())
        self.colleague("shared")

    def commit(self, *options):
        self.git("add", "--all")
        self.git("commit", "-m", f"Mine {self.fresh()}", *options)

    def amend(self):
        if self.git("log", "-1", "--format=%s").startswith("Mine"):
            self.commit("--amend")

    def squash(self):
        if None in self.pending.values():  # Without a commit, git keeps no trace of the deletion.
            self.commit()
        self.git("reset", "--soft", self.git("merge-base", "main", "HEAD"))
        self.commit()

    def merge(self):
        self.take_in("merge")

    def rebase(self):
        self.take_in("rebase")

    def take_in(self, how):
        """git does not know that a landing was this branch's work, so it may bring back a deleted file."""
        self.commit()
        self.git(how, "main")
        self.git(how, "--abort")
        self.pending = {name: text for name, text in self.pending.items() if self.in_worktree(name) == text}

    def in_worktree(self, name):
        return (self.tree / name).read_text().strip() if (self.tree / name).exists() else None

    def start_over(self):
        self.git("reset", "--hard", "main")
        self.git("clean", "-fd")
        self.pending = {}

    def undo_sync(self):
        self.commit()
        before = self.git("rev-parse", "HEAD")
        self.rig.dagmux("sync", "job", code=None)
        self.git("reset", "--hard", before)

    def close(self):
        self.rig.dagmux("close", "job")
        self.rig.dagmux("resume", "job")
        self.starts += 1
        self.sessions.starts("job", self.starts)

    def sync(self):
        if self.rig.dagmux("sync", "job", code=None).returncode:
            self.take(self.draw.choice([self.resolve, self.abort, self.close]))

    def abort(self):
        self.git("merge", "--abort")

    def resolve(self):
        for name in self.git("diff", "--name-only", "--diff-filter=U").split():
            self.put(name, self.fresh())

    def land(self):
        done = self.sessions.land("job", code=None)
        if "conflicts" in done.stderr:
            self.resolve()
            done = self.sessions.land("job", code=None)
        assert done.returncode == 0 or "nothing new" in done.stderr, (done.stderr, self.story)
        self.base = {name: text for name, text in (self.base | self.pending).items() if text is not None}
        self.pending = {}
        assert self.on_main() == self.base, " ".join(self.story)


@pytest.mark.parametrize("seed", SEEDS)
def test_each_landing_holds_the_agents_changes_and_nothing_else(rig, sessions, seed):
    Day(rig, sessions, seed).play()


@pytest.mark.parametrize("then", ["", "amend", "colleague rebase"])
def test_an_amend_with_a_new_message_lands_its_removals_and_edits(rig, sessions, then):
    day = Day(rig, sessions, 0)
    for name in ("debug", "feature"):
        day.put(name, "1")
    day.commit()
    day.land()
    for name, text in {"debug": None, "feature": "2", "docs": "1"}.items():
        day.put(name, text)
    day.amend()
    for step in then.split():
        getattr(day, step)()
    sessions.land("job")
    assert {"debug": None, **day.on_main()}.items() >= {"debug": None, "feature": "2", "docs": "1"}.items()
