import pytest

from tests.clusters import hosts as clusters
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


@pytest.fixture
def slurm(rig):
    with clusters.Slurm(rig) as cluster:
        yield cluster


@pytest.fixture
def kubernetes(rig):
    with clusters.Kubernetes(rig) as cluster:
        yield cluster


@pytest.fixture(params=clusters.KINDS)
def cluster(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["local", "ssh", *clusters.KINDS])
def host(request, rig):
    """The name of a host of each kind. A story that uses this shares no file with its workers."""
    if request.param == "local":
        return "local"
    return request.getfixturevalue("box" if request.param == "ssh" else request.param).name
