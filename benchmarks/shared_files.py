"""Thirty scripted workers add to the same four files at once: how many edits land with nobody's help?

It runs the real engine twice, with plain git as the baseline.
Usage: python -m benchmarks.shared_files [WORKERS]
"""

import ast
import json
import sys
import tempfile
import time
from collections import Counter

from tests.support.merging import rungs
from tests.support.rig import Rig

FILES = {
    "package.json": '{\n  "name": "app",\n  "dependencies": {\n    "left": "1.0.0"\n  }\n}\n',
    "i18n/es.json": '{\n  "menu": {\n    "home": "Inicio"\n  }\n}\n',
    "types.ts": "import type { Id } from './id';\n\nexport interface User {\n  id: Id;\n}\n",
    "handlers.py": "import os\n\n\ndef home():\n    return os.sep\n",
}
GATES = {
    "json": "python -m json.tool package.json && python -m json.tool i18n/es.json",
    "python": "python -m ast handlers.py",
}

# Each worker waits until all have edited, so that every one of them starts from the same commit.
WORKER = """
import json, os, pathlib, sys, time

name, out = os.environ["DAGMUX_TASK"], pathlib.Path(os.environ["OUT"])
for path, table in (("package.json", "dependencies"), ("i18n/es.json", "menu")):
    data = json.loads(pathlib.Path(path).read_text())
    data[table][name] = "1.0.0"
    pathlib.Path(path).write_text(json.dumps(data, indent=2) + "\\n")
for path, first, last in (
    ("types.ts", f"import type {{ P{name} }} from './p';", f"export interface T{name} {{\\n  id: Id;\\n}}"),
    ("handlers.py", f"import m{name}", f"\\ndef {name}():\\n    return os.sep"),
):
    head, rest = pathlib.Path(path).read_text().split("\\n", 1)
    pathlib.Path(path).write_text(f"{head}\\n{first}\\n{rest}\\n{last}\\n")
(out / name).touch()
while len(os.listdir(out)) < int(sys.argv[1]):
    time.sleep(0.2)
"""


def whole_edits(rig: Rig, names: list[str]) -> int:
    """Return how many workers have all six of their additions in the result, each exactly once."""
    texts = {path: rig.merged(path) for path in FILES}
    ast.parse(texts["handlers.py"])
    keys = (
        json.loads(texts["package.json"])["dependencies"].keys() & json.loads(texts["i18n/es.json"])["menu"]
    )

    def is_whole(name: str) -> bool:
        additions = [
            ("package.json", f'"{name}"'),
            ("i18n/es.json", f'"{name}"'),
            ("types.ts", f"import type {{ P{name} }}"),
            ("types.ts", f"export interface T{name} {{\n  id: Id;\n}}"),
            ("handlers.py", f"import m{name}"),
            ("handlers.py", f"def {name}():\n    return os.sep"),
        ]
        return name in keys and all(texts[path].count(text) == 1 for path, text in additions)

    return sum(map(is_whole, names))


def trial(workers: int, structural: bool) -> tuple[int, Counter[str], float]:
    names = [f"w{number:03}" for number in range(workers)]
    with tempfile.TemporaryDirectory() as folder:
        rig = Rig(folder)
        try:
            rig.commit(FILES)
            script = rig.folder / "worker.py"
            script.write_text(WORKER)
            rig.configure(merge={"shared": [*FILES], "structural": structural}, gates=GATES)
            # A `run` task has no agent, so a conflict that dagmux cannot resolve fails it.
            tasks = [{"id": name, "run": f"python {script} {workers}", "files": [*FILES]} for name in names]
            started = time.monotonic()
            rig.run(*tasks, flags=("--slots", workers), code=None)
            seconds = time.monotonic() - started
            return whole_edits(rig, names), Counter(rungs(rig).values()), seconds
        finally:
            rig.close()


def main() -> None:
    workers = int(sys.argv[1]) if sys.argv[1:] else 30
    results = {"plain git": trial(workers, False), "dagmux": trial(workers, True)}
    for name, (landed, by_rung, seconds) in results.items():
        ratio = landed / results["plain git"][0]
        print(
            f"{name:10}{landed:3} of {workers} edits landed ({ratio:.0f}x)  {seconds:5.1f} s  {dict(by_rung)}"
        )
    sys.exit(results["dagmux"][0] != workers)


if __name__ == "__main__":
    main()
