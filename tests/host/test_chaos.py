"""One short round of the chaos run on hosts."""

from tests.host.chaos import play


def test_cuts_crashes_and_kills_lose_nothing_and_leave_nothing(rig, add_host):
    assert play(rig, [add_host("one"), add_host("two")], seed=1, most=4).total() >= 2
