import signal

import pytest
from hypothesis import HealthCheck, settings

from tests.support.rig import Rig

settings.register_profile(
    "dagmux", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.register_profile("wide", settings.get_profile("dagmux"), derandomize=False, max_examples=2000)
settings.load_profile("dagmux")

# A shell starts a background job with these ignored, and the programs under test would inherit that.
for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, lambda *_: None)


@pytest.fixture
def rig(tmp_path):
    rig = Rig(tmp_path / "rig")
    yield rig
    rig.close()
    assert "Traceback" not in rig.faults()
