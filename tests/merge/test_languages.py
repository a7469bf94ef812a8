"""What the built-in merge joins in each language, with either side as ours."""

import subprocess
import sys

import pytest

from dagmux.merge import syntax
from dagmux.merge.structured import merge
from tests.merge.joins import assert_joined

# The file's name, its text with a hole, and what fills the hole in the base, ours, theirs and the result.
# Without a result, the two sides' additions follow one another.
JOINED = {
    "go: fields beside a new literal with keys": (
        "a.go",
        "type T struct {\nA int\n@@\n",
        "}",
        "B int\n}\n\nvar b = []T{{B: 1}, T{}, T{\nB: 2,\n}}",
        "C int\n}",
        "B int\nC int\n}\n\nvar b = []T{{B: 1}, T{}, T{\nB: 2,\n}}",
    ),
    "java: fields that Lombok's constructor does not take": (
        "A.java",
        "@Data\nclass A {\nint z;\nint y;\n@@}\n",
        "",
        "static final int B = 1;\n",
        "int c;\n",
    ),
    "toml: two packages under two kinds of dependency": (
        "Cargo.toml",
        "[dependencies]\na = '1'\n@@",
        "",
        "m = '1'\n",
        "\n[dev-dependencies]\nn = '2'\n",
        "m = '1'\n\n[dev-dependencies]\nn = '2'\n",
    ),
    "changelog: releases underlined as in reStructuredText": (
        "CHANGES.rst",
        "@@1.0.0\n+++++\n\n- First.\n",
        "",
        "2.0.0\n*****\n\n- Second.\n\n",
        "1.1.0\n+++++\n\n- Third.\n\n",
        "2.0.0\n*****\n\n- Second.\n\n1.1.0\n+++++\n\n- Third.\n\n",
    ),
    "python: a literal type": ("m.py", 'def f(a: Literal["z", "a"@@]): ...\n', "", ', "c"', ', "b"'),
    "python: routes that do not overlap": (
        "m.py",
        "def z(): ...\ndef y(): ...\n@@",
        "",
        '@app.get("/u/{id}")\ndef a(id): ...\n',
        '@app.post("/u/me")\ndef b(): ...\n',
    ),
    "python: two tests with one mock": (
        "m.py",
        "def z(): ...\ndef y(): ...\n@@",
        "",
        '@mock.patch("a.b")\ndef a(): ...\n',
        '@mock.patch("a.b")\ndef b(): ...\n',
    ),
    "python: a long comment": (
        "m.py",
        "Z = 1\n" + "# A line.\n" * 50 + "Y = 1\nA = 1\n@@",
        "",
        "C = 1\n",
        "B = 1\n",
    ),
    "python: a string that looks like a long comment": (
        "m.py",
        'Z = """\n' + "# A line.\n" * 50 + '# """\n# A comment.\nY = 1\nA = 1\n@@',
        "",
        "C = 1\n",
        "B = 1\n",
    ),
    "tsx: attributes": ("a.tsx", "let a = <B z a@@>b</B>\n", "", " c={1}", " b"),
    "yaml: an environment": ("a.yml", "environment:\n  - Z=1\n  - A=1\n@@", "", "  - C=1\n", "  - B=1\n"),
    "changelog: one fix in two underlined releases": (
        "CHANGES.rst",
        "@@1.0\n---\n\n- First.\n",
        "",
        "2.0\n---\n\n- A fix.\n\n",
        "1.1\n---\n\n- A fix.\n\n",
        "2.0\n---\n\n- A fix.\n\n1.1\n---\n\n- A fix.\n\n",
    ),
    "python: an upper-case suffix": (
        "M.PY",
        "import a\n@@",
        "",
        "import c\n",
        "import b\n",
        "import b\nimport c\n",
    ),
    "python: two modules of one package": (
        "m.py",
        "import a\n@@",
        "",
        "import x.c\n",
        "import x.b\n",
        "import x.b\nimport x.c\n",
    ),
    "python: methods": (
        "m.py",
        "class A:\n    x = 1\n@@",
        "",
        "\n    def a(s): ...\n",
        "\n    def b(s): ...\n",
    ),
    "python: dataclass fields": (
        "m.py",
        "@dataclass\nclass A:\n    z: int\n    a: int\n@@",
        "",
        "    c: int = 0\n",
        "    b: int = 0\n",
    ),
    "python: a required field above a default": (
        "m.py",
        "@dataclass\nclass A:\n    z: int\n@@",
        "",
        "    a: int = 0\n",
        "    b: int\n",
        "    b: int\n    a: int = 0\n",
    ),
    "python: variants with values": (
        "m.py",
        "class A(Enum):\n    A = 1\n@@",
        "",
        "    C = 3\n",
        "    B = 2\n",
        "    B = 2\n    C = 3\n",
    ),
    "python: a set on one line": (
        "m.py",
        "S = {@@}\n",
        "'a', 'm'",
        "'a', 'c', 'm'",
        "'a', 'b', 'm'",
        "'a', 'b', 'c', 'm'",
    ),
    "python: a set in a function": (
        "m.py",
        "def f():\n    return frozenset({\n        'z',\n        'a',\n@@    })\n",
        "",
        "        'c',\n",
        "        'b',\n",
    ),
    "python: keys": ("m.py", "D = {\n    'z': 1,\n    'a': 1,\n@@}\n", "", "    'c': C,\n", "    'b': B,\n"),
    "python: a wrapped export list": (
        "m.py",
        "__all__ = [@@]\n",
        "'a'",
        "\n    'a',\n    'c',\n",
        "'a', 'b'",
        "\n    'a',\n    'b',\n    'c',\n",
    ),
    "python: imports for type checking": (
        "m.py",
        "if TYPE_CHECKING:\n    import a\n@@",
        "",
        "    import c\n",
        "    import b\n",
        "    import b\n    import c\n",
    ),
    "python: dependencies": (
        "setup.py",
        "setup(install_requires=['a'@@])\n",
        "",
        ", 'c>1'",
        ", 'b'",
        ", 'b', 'c>1'",
    ),
    "typescript: members": (
        "a.ts",
        "interface A {\n  z: 1;\n  a: 1;\n@@}\n",
        "",
        "  c?: string;\n",
        "  b(): void;\n",
    ),
    "typescript: members on one line": (
        "a.ts",
        "type A = { a: 1@@ };\n",
        "",
        "; c: 1",
        "; b: 1",
        "; b: 1; c: 1",
    ),
    "typescript: methods": (
        "a.ts",
        "class A {\n  z() {}\n  a() {}\n@@}\n",
        "",
        "\n  @log\n  c() {}\n",
        "\n  /** B. */\n  b() {}\n",
    ),
    "typescript: a union": ("a.ts", "type A = '0' | 'a'@@;\n", "", " | 'c'", " | 'b'", " | 'b' | 'c'"),
    "typescript: a tall union": ("a.ts", "type A =\n  | 'z'\n  | 'a'@@;\n", "", "\n  | 'c'", "\n  | 'b'"),
    "typescript: variants with values": (
        "a.ts",
        "enum A {\n  Z = 'z',\n  A = 'a',\n@@}\n",
        "",
        "  C = 'c',\n",
        "  B = 'b',\n",
    ),
    "typescript: a rejected construct elsewhere": (
        "a.ts",
        "import a from 'a';\n@@\nconst m = f<typeof import('x')>();\n",
        "",
        "import c from 'c';\n",
        "import b from 'b';\n",
        "import b from 'b';\nimport c from 'c';\n",
    ),
    "javascript: exports": ("a.js", "module.exports = { a@@ };\n", "", ", c", ", b", ", b, c"),
    "javascript: a set": ("a.js", "const s = new Set(['z', 'a'@@]);\n", "", ", 'c'", ", 'b'"),
    "javascript: tests": (
        "a.js",
        "describe('x', () => {\n  it('z', f);\n  it('a', f);\n@@});\n",
        "",
        "  it('c', () => c());\n",
        "  it('b', () => b());\n",
    ),
    "go: imports": (
        "a.go",
        'package a\n\nimport (\n\t"fmt"\n@@\t"time"\n)\n',
        "",
        '\t"os"\n',
        '\t"io"\n',
        '\t"io"\n\t"os"\n',
    ),
    "go: a lone import becomes a group": (
        "a.go",
        "package a\n\nimport @@\n",
        '"fmt"',
        '(\n\t"fmt"\n\t"os"\n)',
        '(\n\t"fmt"\n\t"io"\n)',
        '(\n\t"fmt"\n\t"io"\n\t"os"\n)',
    ),
    "go: a second import": (
        "a.go",
        'package a\n\nimport "fmt"\n@@',
        "",
        'import "os"\n',
        'import "io"\n',
        'import "io"\nimport "os"\n',
    ),
    "go: functions": (
        "a.go",
        "package a\n\nfunc z() {}\n\nfunc a() {}\n@@",
        "",
        "\n// C is.\nfunc C() {\n}\n",
        "\nfunc B() {\n}\n",
    ),
    "go: one method on two types": (
        "a.go",
        "package a\n\nfunc z() {}\n\nfunc a() {}\n@@",
        "",
        "\nfunc (a *A) M() {}\n",
        "\nfunc (b B) M() {}\n",
    ),
    "go: fields": (
        "a.go",
        "package a\n\ntype T struct {\n\tZ int\n\tA int\n@@}\n",
        "",
        '\tC int `json:"c"`\n',
        "\tB int // Of b.\n",
    ),
    "go: an interface": (
        "a.go",
        "package a\n\ntype T interface {\n\tZ()\n\tA()\n@@}\n",
        "",
        "\tC()\n",
        "\tB() error\n",
    ),
    "go: constants with values": (
        "a.go",
        "package a\n\nconst (\n\tZ = 9\n\tA = 1\n@@)\n",
        "",
        "\tC = 3\n",
        "\tB = 2\n",
    ),
    "go: a map": (
        "a.go",
        'package a\n\nvar m = map[string]int{"a": 1@@}\n',
        "",
        ', "c": 1',
        ', "b": 1',
        ', "b": 1, "c": 1',
    ),
    "rust: uses": (
        "a.rs",
        "use a::A;\n@@\nfn f() {}\n",
        "",
        "use c::C;\n",
        "use b::B;\n",
        "use b::B;\nuse c::C;\n",
    ),
    "rust: a use list": ("a.rs", "use x::{A, @@Z};\n", "", "C, ", "B, ", "B, C, "),
    "rust: a lone use becomes a list": ("a.rs", "use x::@@;\n", "A", "{A, C}", "{A, B}", "{A, B, C}"),
    "rust: modules": (
        "lib.rs",
        "mod a;\n@@mod z;\n",
        "",
        "pub mod c;\n",
        "#[cfg(test)]\nmod b;\n",
        "#[cfg(test)]\nmod b;\npub mod c;\n",
    ),
    "rust: fields": (
        "a.rs",
        "struct S {\n    z: u8,\n    a: u8,\n@@}\n",
        "",
        "    /// C.\n    pub c: u8,\n",
        "    #[serde(skip)]\n    b: u8,\n",
    ),
    "rust: methods": (
        "a.rs",
        "impl S {\n    fn z() {}\n    fn a() {}\n@@}\n",
        "",
        "\n    fn c() {}\n",
        "\n    fn b() {}\n",
    ),
    "rust: variants with data": (
        "a.rs",
        "enum E {\n    Z(u8),\n    A,\n@@}\n",
        "",
        "    C { x: u8 },\n",
        "    B(u8),\n",
    ),
    "rust: variants with values": ("a.rs", "enum E { Z = 9, A = 1@@ }\n", "", ", C = 3", ", B = 2"),
    "java: imports": (
        "A.java",
        "import a.A;\n@@\nclass X {}\n",
        "",
        "import c.C;\n",
        "import b.B;\n",
        "import b.B;\nimport c.C;\n",
    ),
    "java: members": (
        "A.java",
        "class X {\n    int z;\n    int a;\n@@}\n",
        "",
        "\n    @Test\n    void c() {}\n",
        "\n    /** B. */\n    void b() {}\n",
    ),
    "java: a set": (
        "A.java",
        'class X {\n    Set<String> s = Set.of("a"@@);\n}\n',
        "",
        ', "c"',
        ', "b"',
        ', "b", "c"',
    ),
    "c#: usings": (
        "A.cs",
        "using System;\n@@\nclass X {}\n",
        "",
        "using C;\n",
        "using B;\n",
        "using B;\nusing C;\n",
    ),
    "c#: members": (
        "A.cs",
        "namespace N\n{\n    class X\n    {\n        int z;\n        int a;\n@@    }\n}\n",
        "",
        "\n        public int C { get; set; }\n",
        "\n        /// B.\n        [Fact]\n        void B() {}\n",
    ),
    "c#: types in a file's namespace": (
        "A.cs",
        "namespace N;\n\nclass Z {}\nclass A {}\n@@",
        "",
        "\nclass C {}\n",
        "\nrecord B(int X);\n",
    ),
    "c#: variants with values": (
        "A.cs",
        "enum E\n{\n    Z = 9,\n    A = 1@@\n}\n",
        "",
        ",\n    C = 3",
        ",\n    B = 2",
    ),
    "ruby: requires": (
        "a.rb",
        "require 'a'\n@@\nclass X\nend\n",
        "",
        "require 'c'\n",
        "require 'b'\n",
        "require 'b'\nrequire 'c'\n",
    ),
    "ruby: methods": (
        "a.rb",
        "module M\n  class X\n    def z; end\n    def a; end\n@@  end\nend\n",
        "",
        "\n    # C.\n    def c\n      1\n    end\n",
        "\n    def b\n      2\n    end\n",
    ),
    "ruby: a public method stays public": (
        "a.rb",
        "class X\n  def a; end\n@@end\n",
        "",
        "  private\n  def c; end\n",
        "  def b; end\n",
        "  def b; end\n  private\n  def c; end\n",
    ),
    "ruby: keys": ("a.rb", "H = { z: 1, a: 1@@ }\n", "", ", c: 1", ", b: 1"),
    "ruby: gems": ("Gemfile", "source 'x'\n\ngem 'z'\ngem 'a'\n@@", "", "gem 'c', '~> 1'\n", "gem 'b'\n"),
    "ruby: examples": (
        "a.rb",
        "describe X do\n  it 'z' do\n  end\n  it 'a' do\n  end\n@@end\n",
        "",
        "\n  it 'c' do\n  end\n",
        "\n  it 'b' do\n  end\n",
    ),
    "toml: keys": (
        "Cargo.toml",
        '[dependencies]\na = "1"\n@@\n[z]\n',
        "",
        'c = "1"\n',
        'b = { version = "1" }\n',
        'b = { version = "1" }\nc = "1"\n',
    ),
    "toml: tables": ("a.toml", "[z]\n[a]\nx = 1\n@@", "", "\n[c]\nx = 1\n", "\n[b]\nx = 1\n"),
    "toml: a key stays in its table": (
        "a.toml",
        "[a]\nx = 1\n@@",
        "",
        "\n[c]\nx = 1\n",
        "y = 1\n",
        "y = 1\n\n[c]\nx = 1\n",
    ),
    "toml: dependencies": (
        "pyproject.toml",
        '[project]\ndependencies = ["a"@@]\n',
        "",
        ', "c>=1"',
        ', "b"',
        ', "b", "c>=1"',
    ),
    "yaml: keys": (
        "a.yml",
        "jobs:\n  z: 1\n  a: 1\n@@last: 1\n",
        "",
        "  c:\n    x: 1\n",
        "  # B.\n  b: |\n    text\n",
    ),
    "yaml: keys at two depths": ("a.yml", "a:\n  x: 1\n@@", "", "b: 1\n", "  y: 1\n", "  y: 1\nb: 1\n"),
    "yaml: dependencies": (
        "a.yaml",
        "dependencies:\n  - a\n@@",
        "",
        "  - c=1\n",
        "  - b\n",
        "  - b\n  - c=1\n",
    ),
    "yaml: needs": ("a.yaml", "needs: [a@@]\n", "", ", c", ", b", ", b, c"),
    "json: dependencies": ("a.json", '{"dependencies": ["a"@@]}', "", ', "c"', ', "b"', ', "b", "c"'),
    "markdown: items": (
        "README.md",
        "# T\n\n- Zoom\n- Any\n@@\nText.\n",
        "",
        "- Export to CSV\n",
        "- Dark mode\n  on two lines\n",
    ),
    "markdown: inner items": (
        "README.md",
        "- Top\n  - Zoom\n  - Any\n@@- Last\n",
        "",
        "  - Export\n",
        "  - Dark\n",
    ),
    "markdown: sections": (
        "README.md",
        "# T\n\n## Zoom\n\n## Any\n\nText.\n@@",
        "",
        "\n## Export\n\nWrites.\n",
        "\n## Dark\n\nDims.\n",
    ),
    "markdown: rows": (
        "README.md",
        "| k | v |\n|---|---|\n| z | 1 |\n| a | 1 |\n@@",
        "",
        "| c | 1 |\n",
        "| b | 1 |\n",
    ),
    "changelog: entries": (
        "CHANGELOG.md",
        "## Unreleased\n\n- Zoom\n- Any\n@@\n## 1.0\n\n- Old\n",
        "",
        "- Add export (#2)\n",
        "- Add dark mode (#3)\n",
    ),
    "changelog: one new heading": (
        "CHANGELOG.md",
        "## Unreleased\n@@\n## 1.0\n",
        "",
        "\n### Added\n\n- Export\n",
        "\n### Added\n\n- Dark\n",
        "\n### Added\n\n- Dark\n- Export\n",
    ),
    "changelog: the next release": (
        "CHANGELOG.md",
        "# Log\n@@\n## 1.0\n",
        "",
        "\n## [Unreleased]\n\n- Export\n",
        "\n## [Unreleased]\n\n- Dark\n",
        "\n## [Unreleased]\n\n- Dark\n- Export\n",
    ),
    "changelog: one new label": (
        "CHANGELOG.md",
        "# Next\n@@\n# 1.0\n",
        "",
        "\n* CLI:\n  - Export\n",
        "\n* CLI:\n  - Dark\n",
        "\n* CLI:\n  - Dark\n  - Export\n",
    ),
    "changelog: releases by version": (
        "CHANGES.md",
        "# Log\n\n@@## 1.2\n",
        "",
        "## 1.9\n\n- A\n\n",
        "## 1.10\n\n- B\n\n",
        "## 1.10\n\n- B\n\n## 1.9\n\n- A\n\n",
    ),
    "changelog: one fix in two releases": (
        "CHANGES.md",
        "@@## 1.0\n",
        "",
        "## 1.1\n\n- Fix it\n\n",
        "## 2.0\n\n- Fix it\n\n",
        "## 2.0\n\n- Fix it\n\n## 1.1\n\n- Fix it\n\n",
    ),
    "changelog: underlined releases": (
        "CHANGES.rst",
        "@@V 1.0\n-----\n",
        "",
        "V 1.1\n-----\n\nSoon\n\n",
        "V 2.0\n-----\n\nSoon\n\n",
        "V 2.0\n-----\n\nSoon\n\nV 1.1\n-----\n\nSoon\n\n",
    ),
}


@pytest.mark.parametrize("newline", ["\n", "\r\n"], ids=["lf", "crlf"])
@pytest.mark.parametrize("name", JOINED)
def test_additions_are_joined(name, newline):
    assert_joined(JOINED[name], newline)


# An import with a hole for its name, and a definition with a hole at each end.
DEFINITIONS = {
    "m.py": ("import %s\n", "class A:\n    def f(self):\n        a(%d)\n        b()\n        c(%d)\n"),
    "a.ts": ("import {%s} from 'x';\n", "function f() {\n  a(%d);\n  b();\n  c(%d);\n}\n"),
    "a.go": ('import "%s"\n', "func f() {\n\ta(%d)\n\tb()\n\tc(%d)\n}\n"),
    "a.rs": ("use %s;\n", "fn f() {\n    a(%d);\n    b();\n    c(%d);\n}\n"),
    "A.java": ("import x.%s;\n", "class A { void f() {\n  a(%d);\n  b();\n  c(%d);\n} }\n"),
    "A.cs": ("using %s;\n", "class A { void f() {\n  a(%d);\n  b();\n  c(%d);\n} }\n"),
    "a.rb": ("require '%s'\n", "def f\n  a(%d)\n  b\n  c(%d)\nend\n"),
}


@pytest.mark.parametrize("path", DEFINITIONS)
def test_what_git_merges_inside_a_definition_is_kept(path):
    line, definition = DEFINITIONS[path]

    def file(names, *numbers):
        return ("".join(line % name for name in names) + "\n" + definition % numbers).encode()

    assert merge(path, file("k", 0, 0), file("km", 1, 0), file("kn", 0, 2)) == file("kmn", 1, 2)


def test_many_tasks_register_themselves_in_one_package():
    def package(names):
        imports = "".join(f"from .{name} import {name.title()}\n" for name in sorted(names))
        exports = "".join(f'    "{name.title()}",\n' for name in sorted(names))
        kinds = ", ".join(f'"{name}"' for name in sorted(names))
        return f"{imports}\n__all__ = [\n{exports}]\nKINDS = {{{kinds}}}\n".encode()

    names = ["base", "toml", "csv", "xml", "ini", "yaml", "avro", "html"]
    tip = base = package(names[:1])
    for name in names[1:]:
        tip = merge("__init__.py", base, tip, package(["base", name]))
    assert tip == package(names)


def test_a_long_python_comment_is_one_node_and_the_rows_below_it_are_right():
    root = syntax.parse("python", b"# A line.\n" * 1000 + b"a = 1\n")
    assert [(node.type, node.start_point.row) for node in root.children] == [
        ("comment", 0),
        ("expression_statement", 1000),
    ]


def test_only_the_grammar_of_the_file_is_loaded():
    code = """
import sys
from dagmux.merge.structured import merge
merge("a.go", b"", b"func A() {}", b"func B() {}")
print(*{name.split(".")[0] for name in sys.modules if name.startswith("tree_sitter_")})
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "tree_sitter_go\n"


@pytest.mark.parametrize(
    ("base", "adds", "rewords", "result"),
    [
        ("[ ] Run|[ ] Copy", "[ ] Run|[ ] Copy|[ ] Drop", "[x] Run|[x] Copy", "[x] Run|[x] Copy|[ ] Drop"),
        ("Install|Back up", "Install|Back up|Drop", "Install|Back up all", "Install|Back up all|Drop"),
        ("Install|Back up", "Zip|Install|Back up", "Install it|Back up", "Zip|Install it|Back up"),
        ("Install", "Install|Drop", "Fetch it|Unpack it", "Fetch it|Unpack it|Drop"),
    ],
)
def test_an_added_item_keeps_its_place_beside_reworded_ones(base, adds, rewords, result):
    def text(items):
        return ("# Steps\n\n" + "".join(f"- {item}\n" for item in items.split("|"))).encode()

    for ours, theirs in ((adds, rewords), (rewords, adds)):
        assert merge("plan.md", text(base), text(ours), text(theirs)) == text(result)
