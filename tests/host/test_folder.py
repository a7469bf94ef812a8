"""A host's folder after a crash while its repository was made or removed."""

import pytest

from dagmux.base import folders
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
    folder, remove = claim(), folders.remove
    folder.git.out("fetch", "--quiet", str(rig.repo), f"main:{SENT}")

    def crash_after_the_objects(path):
        if path != folder.path:
            return remove(path)
        for objects in path.glob("*/objects/??"):
            remove(objects)
        raise KeyboardInterrupt

    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(folders, "remove", crash_after_the_objects)
        folder.discard(everything=True)
    again = claim()
    assert again.tips() == ()
    assert again.discard(everything=True) and not again.path.exists()


def test_a_repository_that_was_half_made_is_made_anew(rig, claim):
    draft = rig.home / PLACE / "repository.new"
    (draft / "dagmux").mkdir(parents=True)
    (draft / "config.lock").touch()
    assert claim().tips() == ()


def test_a_folder_can_be_discarded_twice(claim):
    folder = claim()
    assert folder.discard(everything=False) and folder.repo.common.exists()
    assert folder.discard(everything=True) and folder.discard(everything=True)
    assert not folder.path.exists()
