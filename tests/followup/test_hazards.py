"""What in a diff calls for a person, on real git."""

import os
import subprocess

import pytest

from dagmux.config.model import EscalateConfig
from dagmux.engine.jobs.hazards import hazards, leaves_repository
from dagmux.git.command import Git
from dagmux.git.trees import differences

KEY = "-----BEGIN OPENSSH " + "PRIVATE KEY-----"
BEFORE = f"""
    mkdir old; for n in $(seq 40); do echo "file $n" > old/$n; done
    echo x > config.py; echo A=1 > .env.sample; echo '{KEY}' > fixture.pem
    head -c 6000000 /dev/zero > big.lock
"""


@pytest.mark.parametrize(
    ("change", "flag"),
    [
        ("rm -r old", "deletes 40 files"),
        ("rm old/? old/10", None),
        ("mv old new", None),
        ("head -c 5000001 /dev/zero > 'run [1].log'", "over 5 MB: run [1].log (5.0 MB)"),
        ("head -c 5000001 /dev/zero >> config.py", "over 5 MB: config.py"),
        ("echo x >> big.lock", None),
        ('ln -s "$PWD/config.py" link', "links out of the repository: link -> /"),
        ("ln -s ../../x old/link", "links out of the repository: old/link -> ../../x"),
        ("rm config.py; ln -s .git/config config.py", "links out of the repository: config.py"),
        ("ln -s ../config.py old/link", None),
        ("touch old/.env.local", "looks like a secret: old/.env.local"),
        ("touch id_ed25519", "looks like a secret: id_ed25519"),
        ("touch id_ed25519.pub environment.py", None),
        (f"echo '{KEY}' > 'deploy é'", "looks like a secret: deploy é"),
        (f"echo 'key = \"{KEY}' >> config.py", "looks like a secret: config.py"),
        ("echo B=2 >> .env.sample; echo more >> fixture.pem", None),
        ("echo '-----BEGIN CERTIFICATE-----' > ca.pem", None),
    ],
)
def test_a_change_is_flagged(tmp_path, change, flag):
    env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "GIT_CONFIG_NOSYSTEM": "1"}
    script = f"git init -q; {BEFORE} git add -A; git write-tree; {change}; git add -A; git write-tree"
    base, tree = subprocess.check_output(["sh", "-ec", script], cwd=tmp_path, env=env, text=True).split()
    git = Git(tmp_path / ".git", env)
    found = differences(git, base, tree)
    flags = hazards(git, EscalateConfig(), base, tree, found)
    assert [flag in one for one in flags] == [True] if flag else flags == []
    assert hazards(git, EscalateConfig(0, 0, links=False, secrets=False), base, tree, found) == []


@pytest.mark.parametrize(
    ("links", "leaves"),
    [
        ({"a": "sub/up/..", "sub/up": ".."}, True),
        ({"a": "b/x", "b": "/etc"}, True),
        ({"a": "deep/../..", "deep": "x/y"}, False),
        ({"a": "b", "b": "a"}, False),
    ],
)
def test_a_link_is_followed_through_other_links(links, leaves):
    assert leaves_repository("a", links) is leaves
