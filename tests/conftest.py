import signal

import pytest
from hypothesis import HealthCheck, settings

from tests.support.rig import Rig

settings.register_profile(
    "dagmux", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.register_profile("wide", settings.get_profile("dagmux"), derandomize=False, max_examples=2000)
settings.register_profile("quick", settings.get_profile("dagmux"), max_examples=20)
settings.load_profile("dagmux")

# A shell starts a background job with these ignored, and the programs under test would inherit that.
for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, lambda *_: None)


SLOW_FIXTURES = {"rig", "odd_rig", "desk", "cockpit"}
"""These fixtures start an engine or the whole cockpit. A test that uses one, even indirectly, is `slow`."""


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: left out of `make test-quick`; set from a test's fixtures")
    config.addinivalue_line("markers", "smoke: a slow story that `make test-quick` runs all the same")


@pytest.hookimpl(tryfirst=True)  # The marks must be there before `-m` selects by them.
def pytest_collection_modifyitems(items):
    for item in items:
        if not SLOW_FIXTURES.isdisjoint(item.fixturenames):
            item.add_marker("slow")


@pytest.fixture
def rig(tmp_path):
    rig = Rig(tmp_path / "rig")
    yield rig
    rig.close()
    assert "Traceback" not in rig.faults()
