"""The structured merge never drops or duplicates a change, judged by models that share no code with it."""

import ast
import json
from collections import Counter
from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from dagmux.merge.structured import merge

ABSENT = object()
KEYS = st.sampled_from(["a", "b", "c", "d", "é", 'q"', "x,y", "//"])
SCALARS = st.sampled_from([1, 2, "}", "/* s */", None, [1], 1e22])
OBJECTS = st.dictionaries(KEYS, st.recursive(SCALARS, lambda inner: st.dictionaries(KEYS, inner, max_size=3)))


class Clash(Exception):
    pass


def model(base, ours, theirs):
    if ours == theirs or theirs == base:
        return ours
    if ours == base:
        return theirs
    if not all(isinstance(version, dict) for version in (base, ours, theirs)):
        raise Clash
    merged = {k: model(*(v.get(k, ABSENT) for v in (base, ours, theirs))) for k in base | ours | theirs}
    return {key: value for key, value in merged.items() if value is not ABSENT}


def edited(draw, value):
    pairs = []
    for key, inner in value.items():
        action = draw(st.integers(0, 9))
        if isinstance(inner, dict) and action < 7:
            pairs.append((key, edited(draw, inner)))
        elif action != 9:
            pairs.append((key, draw(SCALARS) if action == 8 else inner))
    for key in draw(st.lists(KEYS.filter(lambda key: key not in value), max_size=2 * (len(value) < 6))):
        pairs.insert(draw(st.integers(0, len(pairs))), (key, draw(SCALARS)))
    return dict(pairs)


def without_repeats(pairs):
    assert len(dict(pairs)) == len(pairs)
    return dict(pairs)


@settings(max_examples=3 * settings().max_examples)
@given(st.data(), OBJECTS, st.sampled_from([None, 2, "\t"]))
def test_json_is_the_merge_of_its_keys_or_nothing(data, base, indent):
    versions = [base, edited(data.draw, base), edited(data.draw, base)]
    result = merge("a.json", *(json.dumps(version, indent=indent).encode() for version in versions))
    try:
        expected = model(*versions)
    except Clash:
        assert result is None
        return
    if result is None:
        # Edits may be on neighbouring lines, and in a file of one line an edit shares that with all else.
        assert (all if indent else any)(edits_a_key(base, side) for side in versions[1:])
        return
    value = json.loads(result, object_pairs_hook=without_repeats)
    assert value == expected
    assert result.decode() == json.dumps(value, indent=indent)


def edits_a_key(base, side):
    """Whether `side` does more than add."""
    if not isinstance(base, dict) or not isinstance(side, dict):
        return base != side
    return any(edits_a_key(value, side.get(key, ABSENT)) for key, value in base.items())


FORMS = {
    "m.py": [
        "from m{v} import {n}",
        "def {n}():\n    x = {v}\n    return x",
        "# About {n}.\n@deco\nclass {n}:\n    x = {v}",
        "{n} = {v}  # beside {n}",
    ],
    "m.ts": [
        "import {{ {n} }} from 'm{v}';",
        "/** About {n}. */\nexport interface {n} {{\n  x: {v};\n}}",
        "export type {n} = {v}; // beside {n}",
        "export const {n} = () => {{\n  return {v};\n}};",
    ],
    "m.jsx": [
        "import {n} from 'm{v}'",
        "function {n}() {{\n  return <a>{v}</a>\n}}",
        "let {n} = {v}",
        "class {n} {{ x = {v} }}",
    ],
}


def render(path, names, gap):
    parts = (FORMS[path][number % 4].format(n=f"N{number}", v=value) for number, value in names.items())
    return "".join(part + gap for part in parts).encode()


def edit_names(draw, base, may_touch, new):
    pairs = []
    for number, value in base.items():
        action = draw(st.integers(0, 5)) if may_touch(number) else 0
        if action != 5:
            pairs.append((number, draw(st.integers(1, 2)) if action == 4 else value))
    for number in draw(st.lists(new, max_size=3, unique=True)):
        pairs.insert(draw(st.integers(0, len(pairs))), (number, draw(st.integers(0, 1))))
    return dict(pairs)


def assert_holds_exactly(path, result, names):
    def lines(source):
        return Counter(filter(None, source.splitlines()))

    assert lines(result) == lines(render(path, names, "\n"))
    for number, value in names.items():
        assert render(path, {number: value}, "") in result
    if path.endswith(".py"):
        assert len(ast.parse(result).body) == len(names)


BASES = st.lists(st.integers(0, 11), unique=True, max_size=6).map(lambda numbers: dict.fromkeys(numbers, 0))
PATHS, GAPS = st.sampled_from(list(FORMS)), st.sampled_from(["\n", "\n\n"])


@settings(max_examples=3 * settings().max_examples)
@given(st.data(), PATHS, BASES, GAPS)
def test_changes_to_different_names_merge_whole_and_in_order_but_for_neighbours(data, path, base, gap):
    ours = edit_names(data.draw, base, lambda number: number < 6, st.integers(20, 27))
    theirs = edit_names(data.draw, base, lambda number: number >= 6, st.integers(30, 37))
    result = merge(path, *(render(path, version, gap) for version in (base, ours, theirs)))
    if result is None:
        changed = [[side.get(number) != value for side in (ours, theirs)] for number, value in base.items()]
        assert any((one[0] and two[1]) or (one[1] and two[0]) for one, two in pairwise(changed))
        return
    expected = model(base, ours, theirs)
    assert_holds_exactly(path, result, expected)
    for side in (ours, theirs):
        places = [result.index(render(path, {n: expected[n]}, "")) for n in side if n in expected]
        assert places == sorted(places)


@settings(max_examples=3 * settings().max_examples)
@given(st.data(), PATHS, BASES, GAPS)
def test_rival_changes_are_never_guessed(data, path, base, gap):
    ours, theirs = (edit_names(data.draw, base, lambda _: True, st.integers(20, 25)) for _ in range(2))
    result = merge(path, *(render(path, version, gap) for version in (base, ours, theirs)))
    try:
        expected = model(base, ours, theirs)
    except Clash:
        assert result is None
        return
    if result is not None:
        assert_holds_exactly(path, result, expected)
