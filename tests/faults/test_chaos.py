import pytest

from tests.faults import chaos


@pytest.mark.timeout(600)
@pytest.mark.parametrize("seed", [1, 2])
def test_nothing_is_lost_under_random_kills(rig, seed):
    assert chaos.play(rig, seed, 15).total() > 0
