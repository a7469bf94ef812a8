from itertools import product

from dagmux.base.upgrade import is_older

IN_ORDER = ["0.1.0", "0.2.0.dev0", "0.2.0.dev2", "0.2.0.dev10", "0.2.0", "0.2.1", "0.10.0.dev0", "1.0.0"]


def test_a_development_version_lies_between_two_releases():
    for one, other in product(IN_ORDER, repeat=2):
        assert is_older(one, other) == (IN_ORDER.index(one) < IN_ORDER.index(other))


def test_an_engine_of_release_0_1_is_outdated():
    assert is_older("0.1.0")
