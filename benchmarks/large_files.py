"""How does the time of the built-in merge grow with the size of a file, in each language?

Both sides add one entry at the end of a file. The baseline is one parse of that file.
Usage: python -m benchmarks.large_files
"""

import time

from dagmux.merge import structured, syntax

# The text before the entries, an entry with a hole for its name, and the text after them.
FILES = {
    "m.py": ("class A:\n", "    def @(self, x):\n        y = x + 1\n        return y\n\n", ""),
    "a.ts": ("", "export function @(x: number) {\n  return x + 1;\n}\n\n", ""),
    "a.go": ("package a\n\n", "func @(x int) int {\n\treturn x + 1\n}\n\n", ""),
    "a.rs": ("impl A {\n", "    fn @(x: u8) -> u8 {\n        x + 1\n    }\n\n", "}\n"),
    "A.java": ("class A {\n", "    int @(int x) {\n        return x + 1;\n    }\n\n", "}\n"),
    "A.cs": ("class A {\n", "    int @(int x) {\n        return x + 1;\n    }\n\n", "}\n"),
    "a.rb": ("class A\n", "  def @(x)\n    x + 1\n  end\n\n", "end\n"),
    "a.json": ("{\n", '  "@": "1.0",\n', '  "last": 1\n}\n'),
    "a.toml": ("[table]\n", '@ = "1.0"\n', ""),
    "a.yaml": ("table:\n", "  @: text\n", ""),
    "CHANGELOG.md": ("# Next\n\n", "- @\n", ""),
}


def measure(path: str, lines: int) -> tuple[float, float, bool]:
    """The CPU seconds of one parse and of the merge, and whether the merge gave a result."""
    head, entry, tail = FILES[path]
    entries = "".join(entry.replace("@", f"n{number}") for number in range(lines // entry.count("\n")))
    added = ("", entry.replace("@", "left"), entry.replace("@", "right"))
    versions = [(head + entries + addition + tail).encode() for addition in added]
    language = syntax.table(path)
    syntax.parse(language.grammar, b"")
    started = time.process_time()
    syntax.parse(language.grammar, versions[0])
    parsed = time.process_time()
    result = structured.merge(path, *versions)
    return parsed - started, time.process_time() - parsed, result is not None


def main() -> None:
    print(f"{'file':14}{'10,000 lines':>14}{'in parses':>11}{'100,000 lines':>15}")
    for path in FILES:
        (parse, small, _), (_, large, is_merged) = measure(path, 10_000), measure(path, 100_000)
        note = "" if is_merged else "  (left as a conflict)"
        print(f"{path:14}{small:12.2f} s{small / parse:11.0f}{large / small:14.1f}x{note}", flush=True)


if __name__ == "__main__":
    main()
