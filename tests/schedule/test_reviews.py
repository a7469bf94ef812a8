"""The forecast for an operator who looks in now and then."""

import pytest

from dagmux.config.model import Config
from dagmux.plan.model import Task
from dagmux.schedule import reviews


def chain(**keys):
    return [
        Task(f"t{n}", deps=(f"t{n - 1}",) if n else (), minutes=10, files=("f",), **keys) for n in range(3)
    ]


@pytest.fixture
def no_rejections(monkeypatch):
    monkeypatch.setattr(reviews, "REJECTED", 0)


def test_a_chain_takes_one_sitting_instead_of_one_for_each_task(no_rejections):
    gain = reviews.gain(chain(), Config(), slots=1)
    assert (gain.without, gain.with_ahead) == (reviews.Forecast(0, 182, 3), reviews.Forecast(2, 66, 1))


@pytest.mark.parametrize("keys", [{"checkpoint": True}, {"ahead": False}, {"review": "auto"}])
def test_nothing_is_gained_where_no_task_starts_early(keys):
    assert reviews.gain(chain(**keys), Config(), slots=2, ahead=8).ratio == 1


def test_a_plan_with_nothing_left_takes_no_time():
    assert reviews.gain(chain(done=True), Config(), slots=1).with_ahead.minutes == 0
