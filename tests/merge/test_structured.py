"""Worked examples of the structured merge: the exact result, or a refusal."""

import pytest

from dagmux.merge.structured import merge


def merged(path, base, ours, theirs):
    result = merge(path, base.encode(), ours.encode(), theirs.encode())
    return None if result is None else result.decode()


def fill(template, *parts):
    return [template.replace("@@", part) for part in parts]


PACKAGE = '{\n  "name": "app",\n  "dependencies": {\n    "axios": "1"@@\n  },\n  "big": 1e+21\n}\n'
MODULE = '"""Doc."""\n\nimport os\n\n\n# The first.\ndef first():\n    return os.sep\n@@'

# The file with a hole, and what fills the hole in the base, ours, theirs and the result.
JOINED = {
    "sorted keys stay sorted": (
        "package.json",
        PACKAGE,
        "",
        ',\n    "zod": "3"',
        ',\n    "ky": "1"',
        ',\n    "ky": "1",\n    "zod": "3"',
    ),
    "unsorted keys: ours first": (
        "a.json",
        '{"z": 0, "a": 0@@}',
        "",
        ', "y": 1',
        ', "b": 2',
        ', "y": 1, "b": 2',
    ),
    "an empty object": ("a.json", '{"a": {@@}}', "", '"b": 1', '"c": 2', '"b": 1, "c": 2'),
    "minified": ("a.json", "{@@}", "", '"b":1', '"c":2', '"b":1,"c":2'),
    "the only key goes as another comes": (
        "a.json",
        "{@@}\n",
        '\n\t"a": 1\n',
        "",
        '\n\t"a": 1,\n\t"b": 2\n',
        '\n\t"b": 2\n',
    ),
    "additions at two depths of one line": (
        "a.json",
        "{@@}",
        '"c": {"b": {}}',
        '"x": 1, "c": {"b": {}}',
        '"c": {"b": {"y": 1}}',
        '"x": 1, "c": {"b": {"y": 1}}',
    ),
    "one sorts, one adds": (
        "a.json",
        "{@@}",
        '"b": 1, "a": 2',
        '"a": 2, "b": 1',
        '"b": 1, "a": 2, "c": 3',
        '"a": 2, "c": 3, "b": 1',
    ),
    "the same addition counts once": (
        "a.json",
        '{"a": 1@@}',
        "",
        ', "b": 2',
        ', "b": 2, "c": 3',
        ', "b": 2, "c": 3',
    ),
    "comments in JSON": (
        "tsconfig.json",
        '// top\n{\n  "a": 1@@\n}\n',
        " // one",
        ', // one\n  // about b\n  "b": 2',
        ', // one\n  "c": 3 // three',
        ', // one\n  // about b\n  "b": 2,\n  "c": 3 // three',
    ),
    "functions that end alike": (
        "m.py",
        MODULE,
        "",
        "\n\n# Mine.\n@cache\ndef a():\n    return 1\n",
        "\n\nclass B:  # theirs\n    x = 1\n",
        "\n\n# Mine.\n@cache\ndef a():\n    return 1\n\n\nclass B:  # theirs\n    x = 1\n",
    ),
    "imports keep their groups and order": (
        "m.py",
        "import abc\n@@\n\nX = 1\n",
        "",
        "import sys\n\nimport yaml\n",
        "import re\nimport sys\n",
        "import re\nimport sys\n\nimport yaml\n",
    ),
    "an import stays above a definition": (
        "m.py",
        "import os\n@@",
        "",
        "\n\ndef f(): ...\n",
        "import re\n",
        "import re\n\n\ndef f(): ...\n",
    ),
    "a future import stays first": (
        "m.py",
        "@@\nX = 1\n",
        "import os\n",
        "import abc\nimport os\n",
        "from __future__ import annotations\nimport os\n",
        "from __future__ import annotations\nimport abc\nimport os\n",
    ),
    "a header is not doubled": (
        "a.ts",
        "// Licence\n@@import z from 'z'\n",
        "",
        "import b from 'b'\n",
        "import a from 'a'\n",
        "import a from 'a'\nimport b from 'b'\n",
    ),
    "the same comment on two new things": (
        "a.js",
        "let x\n@@",
        "",
        "// new\nlet a\n",
        "// new\nlet b\n",
        "// new\nlet a\n// new\nlet b\n",
    ),
    "a barrel": (
        "index.ts",
        "export * from './a';\n@@",
        "",
        "export * from './c';\n",
        "export { b } from './b';\n",
        "export { b } from './b';\nexport * from './c';\n",
    ),
    "overloads": (
        "a.ts",
        "type T = 1;\n@@",
        "",
        "function f(a: 1): 1;\nfunction f(a) {}\n",
        "enum E {}\n",
        "function f(a: 1): 1;\nfunction f(a) {}\nenum E {}\n",
    ),
    "JSX": (
        "a.tsx",
        "'use client'\n@@",
        "",
        "\nconst A = () => <a />\n",
        "\nconst B = () => <b />\n",
        "\nconst A = () => <a />\n\nconst B = () => <b />\n",
    ),
    "CommonJS": (
        "a.cjs",
        "exports.a = 1\n@@",
        "",
        "exports.b = 2\n",
        "exports.c = 3\n",
        "exports.b = 2\nexports.c = 3\n",
    ),
    "no final newline": ("a.mjs", "let a@@", "", "\nlet b", "\nlet c", "\nlet b\nlet c"),
    "both create a module": (
        "m.py",
        "@@",
        "",
        "def a(): ...\n",
        "def b(): ...\n",
        "def a(): ...\n\ndef b(): ...\n",
    ),
    "both create a document": (
        "a.json",
        "@@",
        "",
        '{\n  "a": 1\n}\n',
        '{\n  "b": 2\n}\n',
        '{\n  "a": 1,\n  "b": 2\n}\n',
    ),
}

REFUSED = {
    "one key, two values": ("a.json", "{}", '{"a": 1}', '{"a": 2}'),
    "one key, two spellings": ("a.json", "{}", '{"é": 1}', '{"\\u00e9": 2}'),
    "one key, two new objects": ("a.json", "{}", '{"a": {"b": 1}}', '{"a": {"c": 1}}'),
    "an array": ("a.json", '{"a": [1]}', '{"a": [1, 2]}', '{"a": [1, 3]}'),
    "changed and removed": ("a.json", '{"a": {"b": 1}}', '{"a": {"b": 2}}', "{}"),
    "renamed two ways": ("a.json", '{"a": 1}', '{"b": 1}', '{"c": 1}'),
    "a repeated key": ("a.json", '{"a": 1, "a": 2}', '{"a": 1, "a": 2, "b": 1}', '{"a": 1, "a": 2, "c": 1}'),
    "a comment that both took along": (
        "a.json",
        '{\n// c\n"z": 1\n}',
        '{\n// c\n"a": 1,\n"z": 1\n}',
        '{\n// c\n"b": 1,\n"z": 1\n}',
    ),
    "a lock file": ("web/package-lock.json", "{}", '{"a": 1}', '{"b": 2}'),
    "nested too deep": ("a.json", *fill('{"a":' * 150 + "{@@}" + "}" * 150, "", '"b":1', '"c":1')),
    "an unknown language": ("a.zig", "", "a\n", "b\n"),
    "a side that does not parse": ("m.py", "A = 1\n", "A = 1\ndef (\n", "A = 1\nB = 2\n"),
    "one function, two bodies": ("m.py", "", "def f(): return 1\n", "def f(): return 2\n"),
    "one function, two edits": ("m.py", *fill("def f():\n    @@\n", "a; b", "c; b", "a; c")),
    "one import, two edits": ("m.py", *fill("from a import x@@\n", "", ", y", " as z")),
    "imported and defined": ("m.py", "A = 1\n", "from a import f\nA = 1\n", "A = 1\ndef f(): ...\n"),
    "imported from two places": ("a.ts", "", "import {a as x} from 'a'\n", "import * as x from 'b'\n"),
    "defined under a condition": ("m.py", "", "try:\n    import a\nexcept E:\n    pass\n", "a = 1\n"),
    "destructured and defined": ("a.js", "", "const {a: [x]} = y\n", "function x() {}\n"),
    "two default exports": ("a.js", "", "export default function a() {}\n", "export default class B {}\n"),
    "an interface that would silently merge": (
        "a.ts",
        "",
        "interface A { a: 1 }\n",
        "export interface A { b: 1 }\n",
    ),
    "two effects at one place": ("a.js", *fill("app.use(a)\n@@", "", "app.use(b)\n", "app.use(c)\n")),
    "one effect after two things": ("m.py", "", "A = 1\nflush()\n", "B = 1\nflush()\n"),
    "one effect, two edits": ("m.py", "main(1)\n", "main(2)\n", "main(3)\n"),
    "removed and newly used": ("m.py", "import os\nA = 1\n", "A = 1\n", "import os\nA = 1\nB = os.sep\n"),
    "reordered and built upon": ("m.py", "A = 1\nB = 2\n", "B = 2\nA = 1\n", "A = 1\nC = A\nB = 2\n"),
    "lines that would fuse": ("a.js", "let a = b\nlet z;\n", "let a = b\n", "let a = b\nlet z;\n(f)();\n"),
    "a pragma pushed down": (
        "a.ts",
        *fill("@@import z from 'z'\n", "", "// @ts-nocheck\n", "import a from 'a'\n"),
    ),
    "a shebang pushed down": ("m.py", *fill("@@A = 1\n", "", "#!/bin/py\n", "import a\n")),
    "a comment reworded and removed": ("m.py", *fill("A = 1\n@@B = 2\n", "# Old.\n", "# New.\n", "")),
    "one export, two quotes": ("m.py", *fill("__all__ = ['a'@@]\n", "", ", 'b'", ', "b"')),
    "an export removed": ("m.py", *fill("__all__ = ['a'@@]\n", ", 'b'", "", ", 'b', 'c'")),
    "exports in two statements": ("m.py", *fill("__all__ = ['a'@@]\n__all__ = x\n", "", ", 'b'", "] + ['c'")),
    "conditions, of which the first wins": (
        "package.json",
        *fill('{"exports": {".": {"import": "i"@@}}}', "", ', "default": "d"', ', "require": "r"'),
    ),
    "other line endings": ("m.py", "A = 1\n", "A = 1\r\nB = 1\r\n", "A = 1\nC = 1\n"),
}


@pytest.mark.parametrize("name", JOINED)
def test_joined(name):
    path, template, *parts = JOINED[name]
    base, ours, theirs, expected = fill(template, *parts)
    assert merged(path, base, ours, theirs) == expected


@pytest.mark.parametrize("name", [name for name in JOINED if "create" not in name])
def test_a_file_saved_on_windows_stays_so(name):
    path, template, *parts = JOINED[name]
    base, ours, theirs, expected = ("\ufeff" + text.replace("\n", "\r\n") for text in fill(template, *parts))
    assert merged(path, base, ours, theirs) == expected


@pytest.mark.parametrize("name", REFUSED)
def test_refused(name):
    path, base, ours, theirs = REFUSED[name]
    assert merged(path, base, ours, theirs) is None
    assert merged(path, base, theirs, ours) is None


GUARD = '\n\nif __name__ == "__main__":\n    main()\n'
# As in JOINED, where the result is the same whichever side merges first.
PLACED = {
    "a definition above a main guard": (
        "m.py",
        "def main(): ...\n@@",
        *("", GUARD, "\n\ndef g(): ...\n", "\n\ndef g(): ...\n" + GUARD),
    ),
    "a docstring with its constant": (
        "m.py",
        "A = 1\n@@Z = 1\n",
        *("", "B = 2\n", '"""Of A."""\n', '"""Of A."""\nB = 2\n'),
    ),
    "a directive with its blank line": (
        "a.tsx",
        "@@import z from 'z';\n",
        *("", "'use client';\n\n", "import a from 'a';\n", "'use client';\n\nimport a from 'a';\n"),
    ),
    "a shebang first": (
        "m.py",
        "@@import os\n",
        *("", "#!/bin/py\nimport json\n", "import abc\n", "#!/bin/py\nimport json\nimport abc\n"),
    ),
    "an import for its effect first": (
        "a.ts",
        "@@import z from 'z';\n",
        *("", "import 'env';\n", "import db from './db';\n", "import 'env';\nimport db from './db';\n"),
    ),
    "names added to __all__": (
        "m.py",
        "__all__ = [\n@@]\n",
        *('  "m",\n', '  "a",\n  "m",\n', '  "b",\n  "m",\n', '  "a",\n  "b",\n  "m",\n'),
    ),
    "a package's entry points": (
        "package.json",
        '{"exports": {".": "m"@@}}',
        *("", ', "./a": "a"', ', "./b": "b"', ', "./a": "a", "./b": "b"'),
    ),
}


@pytest.mark.parametrize("name", PLACED)
def test_placed(name):
    path, template, *parts = PLACED[name]
    base, ours, theirs, expected = fill(template, *parts)
    assert merged(path, base, ours, theirs) == merged(path, base, theirs, ours) == expected
