"""Two sides that add names to one import statement."""

import ast

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dagmux.merge.structured import merge


def merged(path, *versions):
    result = merge(path, *(f"{version}\n".encode() for version in versions))
    return result and result.decode().removesuffix("\n")


@pytest.mark.parametrize(
    ("path", "form", "base", "ours", "theirs", "expected"),
    [
        ("m.py", "from x import %s", "b", "b, c", "a, b", "a, b, c"),
        ("m.py", "from x import %s  # noqa", "z", "z, c", "z, a as d", "z, c, a as d"),
        ("m.py", "from x import %s", "a", "a, b", "a, b, c", "a, b, c"),
        ("m.py", "from x import %s", "a", "a, c", "(\n  a,\n  b,\n)", "(\n  a,\n  b,\n  c,\n)"),
        ("m.py", "import %s", "os", "os, sys", "io, os", "io, os, sys"),
        ("m.js", "import R, {%s} from 'x'", "a", "a, C", "a, b", "a, b, C"),
        ("m.ts", "import { %s } from 'x';", "c", "type A, c", "b, c", "type A, b, c"),
        ("m.ts", "export { %s } from './x';", "a", "a, c", "a, b", "a, b, c"),
        ("m.ts", "import {\r\n %s,\r\n} from 'x';", "a", "a,\r\n c", "a,\r\n b", "a,\r\n b,\r\n c"),
    ],
)
def test_additions_are_joined(path, form, base, ours, theirs, expected):
    assert merged(path, form % base, form % ours, form % theirs) == form % expected


@pytest.mark.parametrize(
    ("path", "base", "ours", "theirs"),
    [
        ("m.py", "from x import a", "from x import a, b as d", "from x import a, c as d"),
        ("m.py", "from x import a", "from y import a, b", "from x import a, c"),
        ("m.py", "from x import a, b", "from x import a", "from x import a, b, c"),
        ("m.py", "from x import a", "from x import a, b", "from x import a, c\nb = 1"),
        ("m.py", "from x import a", "from x import a, b", "from x import (\n  a,\n  c,  # why\n)"),
        ("m.py", "from x import a", "from x import a, b  # noqa", "from x import a, c"),
        ("m.ts", "import {a} from 'x'", "import {a, b} from 'x'", "import {a, type b} from 'x'"),
        ("m.ts", "import {a} from 'x'", "import type {a, b} from 'x'", "import {a, c} from 'x'"),
        ("m.ts", "import {a} from 'x'", "import R, {a, b} from 'x'", "import {a, c} from 'x'"),
    ],
)
def test_anything_more_is_left_to_the_next_rung(path, base, ours, theirs):
    assert merged(path, base, ours, theirs) is None
    assert merged(path, base, theirs, ours) is None


SIDES = st.sets(st.sampled_from("cdeFG"), min_size=1).flatmap(
    lambda new: st.permutations(["a", "b", *sorted(new)])
)


@given(SIDES, SIDES)
def test_every_name_is_imported_once(ours, theirs):
    versions = (f"from x import {', '.join(names)}" for names in (["a", "b"], ours, theirs))
    (statement,) = ast.parse(merged("m.py", *versions)).body
    assert sorted(alias.name for alias in statement.names) == sorted({*ours, *theirs})
