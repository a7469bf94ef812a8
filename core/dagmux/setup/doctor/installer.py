"""Installs dagmux in the folder that its argument names. It runs on a host, as the `__main__` of a zip file.

The standard library is all that it has. An earlier install is replaced only by one that starts.
"""

import json
import shutil
import subprocess
import sys
import tempfile
import venv
import zipfile
from pathlib import Path

LAUNCHER = '#!/bin/sh\nexec "$(dirname "$(readlink -f "$0")")/python" -P -m dagmux_cli "$@"\n'


def install(archive: Path, target: Path) -> None:
    with tempfile.TemporaryDirectory(prefix=".installing-", dir=target.parent) as folder:
        aside = Path(folder)
        new, python = aside / "new", str(aside / "new/bin/python")
        with zipfile.ZipFile(archive) as opened:
            opened.extractall(aside)
        requirements = json.loads((aside / "requirements.json").read_bytes())
        venv.create(new, symlinks=True, with_pip=bool(requirements))
        if requirements:
            _run(python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", *requirements)
        site = _run(python, "-c", "import sysconfig; print(sysconfig.get_path('purelib'))").strip()
        shutil.copytree(aside / "site", site, dirs_exist_ok=True)
        (new / "bin/dagmux").write_text(LAUNCHER)
        (new / "bin/dagmux").chmod(0o755)
        _run(python, "-P", "-c", "import dagmux.host.remote.server, dagmux_cli.app, regex, tree_sitter, yaml")
        if target.exists():
            target.rename(aside / "old")
        new.rename(target)


def _run(*command: str) -> str:
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace")
    if done.returncode:
        sys.exit(done.stderr or done.stdout)
    return done.stdout


if __name__ == "__main__":
    try:
        install(Path(sys.argv[0]), Path(sys.argv[1]))
    except OSError as error:
        sys.exit(str(error))
