"""What a script sees when it names nothing: the newest run, and all who wait for a lock."""

from dagmux.client.connection import Client

HOLD = 'until [ -e "$OUT/go" ]; do sleep 0.05; done'


def test_land_takes_the_run_that_just_ended_and_not_an_older_live_one(rig):
    rig.start({"id": "a", "run": "touch a", "review": "auto"}, {"id": "slow", "run": HOLD}, file="older.toml")
    rig.wait_task("a", "merged")
    rig.run({"id": "b", "run": "touch b"}, file="newer.toml")
    rig.dagmux("land", "--yes")
    assert rig.git("ls-files").split() == ["README.md", "b"]
    assert rig.status()["run"] == "newer"
    assert Client.open(rig.repo).current() == "older"


def test_a_task_that_its_own_locks_keep_from_starting_is_in_the_queue(rig):
    tasks = [{"id": id, "run": HOLD, "locks": ["db"]} for id in ("first", "second")]
    rig.start(*tasks, {"id": "later", "run": "true", "locks": ["db"], "deps": ["first", "second"]}, slots=3)
    locks = rig.until(lambda status: [lock for lock in status["locks"] if lock["holder"]])
    assert locks == [{"name": "db", "holder": "first", "waiting": ["second"]}]
