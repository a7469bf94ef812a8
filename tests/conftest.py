import pytest
from hypothesis import HealthCheck, settings

from tests.support.rig import Rig

settings.register_profile(
    "dagmux", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("dagmux")


@pytest.fixture
def rig(tmp_path):
    rig = Rig(tmp_path / "rig")
    yield rig
    rig.close()
    assert "Traceback" not in rig.faults()
