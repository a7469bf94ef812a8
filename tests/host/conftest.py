import pytest

from tests.support.ssh_host import SshHost


@pytest.fixture
def add_host(rig):
    """Makes ssh hosts for the rig."""
    made = []

    def add(name="box", **keys):
        made.append(SshHost(rig, name, **keys))
        return made[-1]

    yield add
    rig.kill_all()
    for host in made:
        host.close()


@pytest.fixture
def box(add_host):
    return add_host()


@pytest.fixture(params=["local", "ssh"])
def host(request, rig):
    """The name of a host of each kind. A story that uses this shares no file with its workers."""
    return "local" if request.param == "local" else request.getfixturevalue("box").name
