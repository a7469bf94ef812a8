"""Small real repositories, for the tests of what a worktree is given."""

import subprocess

SETTINGS = ("user.name=Test", "user.email=test@example.invalid", "protocol.file.allow=always")


def git(folder, *arguments):
    options = [word for setting in SETTINGS for word in ("-c", setting)]
    done = subprocess.run(["git", *options, *map(str, arguments)], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def put(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def commit(folder, files):
    put(folder, files)
    git(folder, "add", "--all")
    git(folder, "commit", "--allow-empty", "-m", "Change")
    return git(folder, "rev-parse", "HEAD")


def repository(folder, files):
    folder.mkdir(parents=True)
    git(folder, "init", "-b", "main")
    commit(folder, files)
    return folder


def worktree(root, name="tree"):
    git(root, "worktree", "add", "--detach", root.parent / name)
    return root.parent / name
