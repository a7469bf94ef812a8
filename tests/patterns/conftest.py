from pathlib import Path

import pytest

from dagmux.plan.load import load_plan

EXAMPLES = Path(__file__).parents[2] / "examples"

# A judge prefers the entries that sort last. Each worker leaves what it was given in $OUT/<task>/.
AGENT = r"""
set -e
seen="$OUT/$DAGMUX_TASK"
mkdir -p "$seen"
cp -R "$DAGMUX_BRIEF" "$DAGMUX_INPUTS" "$seen"
echo "$DAGMUX_ROUND" >> "$seen/launches"
item=${DAGMUX_TASK##*:}
number=${item#try-}
best() {
    labels=$(cd "$DAGMUX_INPUTS/entries"; grep -o 'quality [0-9]' * | sort -rk2 | head -"$1" | cut -c1)
    labels=$(printf '"%s"\n' $labels | paste -sd, -)
    printf '{"winners": [%s], "reason": "Better."}' "$labels" > "$DAGMUX_RESULT"
}
case "$DAGMUX_TASK" in
    OVERRIDES
    report) mkdir -p docs; find "$DAGMUX_INPUTS" -type f -exec cat {} + > docs/all; echo end >> docs/all ;;
    audit:*) echo "risk in $item" > "$DAGMUX_RESULT" ;;
    find) cat "$OUT/list" > "$DAGMUX_RESULT" ;;
    cover:*) mkdir -p tests; echo pass > "tests/test_$item.py" ;;
    logging:decide) echo 's/print(/log(/' > "$DAGMUX_RESULT" ;;
    logging:apply:*) sed -f "$DAGMUX_INPUTS"/*/change.md "$item" > new; mv new "$item" ;;
    logging) ;;
    ideas:rubric) echo "Cheap is good." > "$DAGMUX_RESULT" ;;
    ideas:try-*) echo "idea of quality $number" > "$DAGMUX_RESULT" ;;
    ideas) best 2 ;;
    parser:try-*) echo "quality $number" > src/parser.py ;;
    parser*) best 1 ;;
    cause:form:*) echo "It is in $item." > "$DAGMUX_RESULT" ;;
    "cause:refute:the logs") echo '{"winners": ["A"]}' > "$DAGMUX_RESULT" ;;
    cause:refute:*) echo '{"winners": [], "reason": "Older."}' > "$DAGMUX_RESULT" ;;
    lint) echo "round $DAGMUX_ROUND" >> mended ;;
    *) mkdir -p docs
       echo "$DAGMUX_TASK" >> "$(sed -n '/^## The files that/{n;n;s/- //p;}' "$DAGMUX_BRIEF")" ;;
esac
"""
MAKE = """#!/bin/sh
[ "$1" = test ] || grep -q "round $(cat "$OUT/rounds")" mended || ! echo "2 warnings remain"
"""


class Example:
    """A plan of examples/ in a small project, with a scripted agent."""

    def __init__(self, rig):
        self.rig = rig
        rig.commit({"src/parser.py": "print(1)\n", "src/lexer.py": "print(2)\n"})
        make = rig.home / "bin/make"
        make.parent.mkdir()
        make.write_text(MAKE)
        make.chmod(0o755)
        rig.env["PATH"] = f"{make.parent}:{rig.env['PATH']}"
        self.script()

    def script(self, overrides=""):
        """Put these `case` branches before the agent's own."""
        self.rig.agent(AGENT.replace("OVERRIDES", overrides))

    def run(self, name, *flags, code=0, review="auto", edit=("", "")):
        path = self.rig.folder / name
        path.write_text((EXAMPLES / name).read_text().replace(*edit))
        return self.rig.dagmux("run", path, "--yes", "--no-tui", "--review", review, *flags, code=code).stdout

    def commit(self, name):
        self.rig.commit({name: (EXAMPLES / name).read_text()})

    def given(self, task):
        """The names and the content of all that a task's worker was given."""
        files = sorted(path for path in (self.rig.out / task).rglob("*") if path.is_file())
        return "\n".join(f"{path.relative_to(self.rig.out / task)}\n{path.read_text()}" for path in files)

    def launches(self, task):
        path = self.rig.out / task / "launches"
        return path.read_text().split() if path.exists() else []

    def result(self, task, name):
        (path,) = self.rig.home.glob(f".local/**/results/{task}/{name}")
        return path.read_text()

    def asked(self):
        """The decisions about tasks that are open."""
        return [(one["id"], one["kind"]) for one in self.rig.peek()["decisions"] if one["task"]]


@pytest.fixture
def example(rig):
    return Example(rig)


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "src").mkdir(exist_ok=True)
        for name in ("a.py", "b.py"):
            (tmp_path / "src" / name).touch()
        (tmp_path / "plan.toml").write_text(text)
        return load_plan(str(tmp_path / "plan.toml"), tmp_path)

    return load
