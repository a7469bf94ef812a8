"""Many git processes work in one repository at once."""

from concurrent.futures import ThreadPoolExecutor

from dagmux.git.command import Git


def test_refs_of_one_folder_can_be_deleted_at_once(rig):
    """Each deletion makes the folder for its lock file, while another removes that folder as empty."""
    git = Git(rig.repo, rig.env)
    with ThreadPoolExecutor(8) as pool:
        outputs = pool.map(lambda n: git.run("update-ref", "-d", f"refs/dagmux/snapshots/a/t{n}"), range(200))
    assert [output.stderr for output in outputs if output.code] == []
