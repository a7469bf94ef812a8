import json
import os
import venv

import pytest

from dagmux.setup.preflight import warnings
from tests.support.checkouts import put, repository
from tests.support.locks import script


@pytest.fixture
def root(tmp_path):
    return repository(tmp_path / "my repo", {"pyproject.toml": "", ".gitignore": ".venv/\n"})


def found(root, **env):
    return {finding.kind: finding.message for finding in warnings(root, {"PATH": os.defpath, **env})}


def record(packages, name, source, editable=True):
    origin = {"url": source.as_uri(), "dir_info": {"editable": editable}}
    put(packages, {f"{name}-1.0.dist-info/direct_url.json": json.dumps(origin)})


def environment(folder):
    venv.create(folder, symlinks=True)
    return next(folder.glob("lib/*/site-packages"))


def test_a_clean_checkout_has_no_warning(root):
    put(root, {"dagmux.toml": ""})
    assert found(root, PYTHONPATH="src") == {}


def test_uncommitted_changes_are_listed(root):
    put(root, {"pyproject.toml": "#", "新.py": ""})
    assert "your changes to pyproject.toml, 新.py." in found(root)["uncommitted"]


def test_an_editable_install_in_the_repositorys_own_environment(root, tmp_path):
    packages = environment(root / ".venv")
    record(packages, "other", tmp_path / "my repo too")
    record(packages, "built", root, editable=False)
    put(packages, {"broken-1.dist-info/direct_url.json": "["})
    assert found(root) == {}
    record(packages, "shop", root)
    assert found(root)["editable_install"].startswith(f"shop is an editable install in {root}/.venv")


def test_an_egg_link_in_the_environment_on_the_path(root, tmp_path):
    put(environment(tmp_path / "env"), {"shop.egg-link": f"{root}/src\n../"})
    assert "shop is" in found(root, PATH=f"{tmp_path}/env/bin:{os.defpath}")["editable_install"]


def test_a_python_behind_a_version_manager_is_asked(root, tmp_path):
    record(environment(tmp_path / "env"), "shop", root)
    script(tmp_path / "shims/python3", f'exec {tmp_path}/env/bin/python "$@"')
    assert "shop is" in found(root, PATH=f"{tmp_path}/shims:{os.defpath}")["editable_install"]


def test_an_absolute_pythonpath(root):
    assert "PYTHONPATH holds" in found(root, PYTHONPATH=f"{root}/src")["editable_install"]


def test_a_path_file_that_no_installer_has_recorded(root):
    packages = environment(root / ".venv")
    put(packages, {"own.pth": "import os\n\n# A comment\nplugins\n"})
    assert found(root) == {}
    put(packages, {"conda.pth": f"{root}/src\n"})
    assert "conda.pth is" in found(root)["editable_install"]
