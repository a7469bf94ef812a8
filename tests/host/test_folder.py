"""A host's folder after a crash while its repository was made or removed."""

import shutil

import pytest

from dagmux.host.remote import wire
from dagmux.host.remote.folder import SENT, Folder

PLACE = "hosts/repo"


@pytest.fixture
def claim(rig, monkeypatch):
    for name, value in rig.env.items():
        monkeypatch.setenv(name, value)

    def claim():
        folder = Folder(wire.Open("engine", "0", "plan", PLACE, "session"))
        folder.claim()
        return folder

    return claim


def test_a_repository_that_was_half_removed_is_made_anew(rig, claim, monkeypatch):
    folder, remove = claim(), shutil.rmtree
    folder.git.out("fetch", "--quiet", str(rig.repo), f"main:{SENT}")

    def crash_after_the_objects(path, **options):
        if path != folder.path:
            return remove(path, **options)
        for objects in path.glob("*/objects/??"):
            remove(objects)
        raise KeyboardInterrupt

    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(shutil, "rmtree", crash_after_the_objects)
        folder.discard(everything=True)
    again = claim()
    assert again.tips() == ()
    assert again.discard(everything=True) and not again.path.exists()


def test_a_repository_that_was_half_made_is_made_anew(rig, claim):
    draft = rig.home / PLACE / "repository.new"
    (draft / "dagmux").mkdir(parents=True)
    (draft / "config.lock").touch()
    assert claim().tips() == ()
