import shutil

import pytest

from tests.support.github import GitHub
from tests.support.pulls import host_repository


@pytest.fixture
def github():
    if not shutil.which("gh"):
        pytest.skip("the gh program is not installed")
    with GitHub() as github:
        yield github


@pytest.fixture
def pulls(rig, github):
    return host_repository(rig, github)
