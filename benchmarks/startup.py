"""What the commands that are called most often cost, beside a bare start of the same Python."""

import resource
import statistics
import subprocess
import sys

from benchmarks._common import repository, row, seconds
from tests.support.rig import Rig

ROUNDS = 30
EVENT = b'{"hook_event_name": "PostToolUse", "session_id": "s", "tool_name": "Bash"}'
MAIN = "from dagmux_cli.__main__ import main; main()"
ENGINE = "from dagmux.engine.__main__ import main; main()"
UNTUNED = "import gc; gc.freeze = gc.disable = lambda: None; "


def cpu_ms(rig: Rig, code: str) -> float:
    """The processor time of `dagmux status`, or of an engine that loads its code and is given no work."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [sys.executable, "-c", code, "status"]
    subprocess.run(command, env=rig.env, cwd=rig.repo, input=b"", capture_output=True, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return 1000 * (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def main() -> None:
    with repository() as rig:
        others = ({"id": f"t{n}", "run": "true", "deps": ["w"]} for n in range(11))
        rig.start({"id": "w", "run": 'env -0 > "$OUT/draft"; mv "$OUT/draft" "$OUT/env"; sleep 600'}, *others)
        inside = dict(pair.split("=", 1) for pair in rig.wait_file("env").split("\0") if pair)
        cases = {
            "python": ([sys.executable, "-c", "pass"], rig.env),
            "dagmux worker note": (["dagmux", "worker", "note", "x"], inside),
            "a hook": (["dagmux", "worker", "hook", "claude"], inside),
            "dagmux status": (["dagmux", "status"], rig.env),
        }
        times: dict[str, list[float]] = {name: [] for name in cases}
        for _ in range(ROUNDS):
            for name, (command, env) in cases.items():
                options = {"env": env, "cwd": rig.repo, "input": EVENT, "capture_output": True, "check": True}
                times[name].append(1000 * seconds(lambda c=command, o=options: subprocess.run(c, **o)))
        pairs = {
            name: [(cpu_ms(rig, code), cpu_ms(rig, UNTUNED + code)) for _ in range(ROUNDS)]
            for name, code in (("dagmux status", MAIN), ("the engine's start", ENGINE))
        }
    bare = statistics.median(times.pop("python"))
    for name, each in times.items():
        row(
            name, statistics.median(each), bare, "ms", "`python -c pass`", "10x" if "status" in name else "4x"
        )
    for name, each_pair in pairs.items():
        tuned, untuned = map(statistics.median, zip(*each_pair, strict=True))
        row(f"{name}, processor time", tuned, untuned, "ms", "an untuned garbage collector", "under 0.95x")


if __name__ == "__main__":
    main()
