import pytest

from tests.support.locks import Yard


@pytest.fixture
def yard(tmp_path):
    yard = Yard(tmp_path / "it's a $yard")
    yield yard
    yard.close()
