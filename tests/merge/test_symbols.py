import subprocess
import sys

from dagmux.merge.symbols import changed_symbols, parses


def test_python_signatures_of_what_changed():
    before = b"def same(): ...\ndef body(a): return 1\ndef gone(): ...\n"
    after = b'''import os
def same(): ...
def body(a): return 2
@cache
async def fetch(
    url: str,  # absolute
    tries: int = 3,
) -> bytes:
    # Why.
    """Doc."""
class Session(Base):
    def inner(self): ...
TOKEN: str = "secret"
print(1)
'''
    assert changed_symbols("m.py", before, after) == [
        "def body(a)",
        "async def fetch(url: str, tries: int = 3) -> bytes",
        "class Session(Base)",
        "TOKEN: str",
    ]


def test_typescript_signatures():
    after = b"""import x from 'x'
export interface User {
  id: string; // unique
}
export type Id = string | number;
export const load = async (id: Id): Promise<User> => { return x }
export default function App({ a }: Props) { return <p /> }
const KEY = "secret";
export class Store<T> extends Base {}
"""
    assert changed_symbols("a.tsx", None, after) == [
        "export interface User { id: string; }",
        "export type Id = string | number",
        "export const load = async (id: Id): Promise<User>",
        "export default function App({ a }: Props)",
        "const KEY",
        "export class Store<T> extends Base",
    ]


def test_json_gives_its_top_level_keys():
    assert changed_symbols("es.json", b'{"a": 1, "b": 1}', '{"a": 1, "b": 2, "ñ": 3}'.encode()) == [
        '"b"',
        '"ñ"',
    ]


def test_what_cannot_be_parsed_has_no_symbols():
    assert changed_symbols("a.go", None, b"func A() {}") == []
    assert changed_symbols("a.json", None, b"[1]") == []
    assert changed_symbols("a.json", None, b'{"a": ') == []
    assert changed_symbols("a.py", None, b"\xff\x00(((") == []
    assert changed_symbols("a.json", b"[", b'{"a": 1}') == ['"a"']


def test_parses():
    paths = ["a/b.mjs", "a.pyi", "a.go", "package-lock.json"]
    assert [parses(path) for path in paths] == [True, True, False, False]


def test_no_parser_is_imported_until_it_is_needed():
    modules = "dagmux.merge.symbols, dagmux.merge.driver, dagmux.contracts.load, dagmux.contracts.enforce"
    code = f"import sys, {modules}; print({{'tree_sitter', 'yaml', 'regex'}} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
