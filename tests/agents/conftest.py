import pytest

from tests.support.real import Real


@pytest.fixture
def real(rig):
    real = Real(rig)
    yield real
    real.close()
