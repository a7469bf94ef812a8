from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dagmux.plan.globs import meet, parse
from dagmux.plan.territory import Index, covers, overlap


@pytest.mark.parametrize(
    ("pattern", "path", "expected"),
    [
        ("src/a.py", "src/a.py", True),
        ("./src//a.py", "src/a.py", True),
        ("src", "src/api/a.py", True),
        ("src/", "src/a.py", True),
        ("src", "src2/a.py", False),
        ("next.js", "next.js/index.ts", True),
        (".", "anything/at/all", True),
        ("src/*.py", "src/a.py", True),
        ("src/*.py", "src/api/a.py", False),
        ("*.py", "src/a.py", False),
        ("src/**/*.py", "src/a.py", True),
        ("src/**.py", "src/api/a.py", True),
        ("src/**", "src/.hidden/a", True),
        ("packages/*", "packages/ui/index.ts", True),
        ("app/[id]/page.tsx", "app/[id]/page.tsx", True),
        ("app/[id]/*.tsx", "app/i/page.tsx", False),
        ("a?.py", "ab.py", False),
        ("a*a.py", "a.py", False),
        ("文書/*.md", "文書/説明.md", True),
        ("*a" * 40 + "b", "a" * 200, False),
    ],
)
def test_covers(pattern, path, expected):
    assert covers([pattern], path) is expected


@pytest.mark.parametrize(
    ("a", "b", "places"),
    [
        ("src/a.py", "./src/a.py", ["src/a.py"]),
        ("src/api/**", "src/api/a.py", ["src/api/a.py"]),
        ("src", "src/**/*.py", ["src/**/*.py"]),
        ("src/api/**", "**/*.py", ["src/api/**"]),
        ("src/test_*", "src/*.py", ["src/test_*"]),
        ("docs", "**/*.md", ["docs"]),
        ("main.py", "**/*.md", []),
        ("Makefile", "**/*.md", []),
        ("src/**/*.py", "src/**/*.ts", []),
        ("src/api", "src/api2", []),
        ("src/*.py", "src/api/**", []),
    ],
)
def test_overlap_names_the_narrower_entry(a, b, places):
    assert overlap([a], [b]) == overlap([b], [a]) == places


def test_an_unknown_territory_overlaps_nothing():
    assert overlap([], ["**"]) == []


def test_shared_files_never_count():
    shared = ["i18n/*.json"]
    assert overlap(["i18n/en.json", "a.py"], ["i18n", "a.py"], shared) == ["a.py"]
    assert overlap(["i18n/*.json"], ["i18n/*.json"], shared) == []
    assert overlap(["i18n/**"], ["i18n"], shared) != []


FOLDERS = st.lists(st.sampled_from(["a", "ab", "*", "a*", "*b", "**"]), max_size=2)
LAST = st.sampled_from(["a.x", "ab.y", "*.x", "a*.y", "*b.*", "a", "*", "**"])
PATTERNS = st.builds(lambda folders, last: "/".join([*folders, last]), FOLDERS, LAST)
PATHS = [
    "/".join([*folders, name])
    for depth in range(4)
    for folders in product(["a", "ab"], repeat=depth)
    for name in ["a.x", "ab.x", "ab.y"]
]


@settings(max_examples=3 * settings().max_examples)
@given(PATTERNS, PATTERNS)
def test_territories_that_share_a_path_overlap(a, b):
    if any(covers([a], path) and covers([b], path) for path in PATHS):
        assert overlap([a], [b])
    assert bool(overlap([a], [b])) == bool(overlap([b], [a]))


@given(st.lists(PATTERNS | st.just("a.x/a.x"), min_size=25, max_size=40))
def test_the_index_finds_what_comparing_every_pair_finds(patterns):
    globs = set(map(parse, patterns))
    index = Index(globs)
    for glob in globs:
        assert sorted(index.meeting(glob)) == sorted(other for other in globs if meet(glob, other))
