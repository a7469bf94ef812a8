import shutil

import pytest


@pytest.fixture
def real():
    """Return what finds a real tool, and skips the test where that is not installed."""
    return lambda name: shutil.which(name) or pytest.skip(f"{name} is not installed")
