import pytest

from dagmux.merge.doubles import doubled


@pytest.mark.parametrize(
    ("path", "merged", "ours", "theirs", "names"),
    [
        ("a.json", '{"n": {"a": 1, "a": 2}}', '{"n": {"a": 1}}', '{"n": {"a": 2}}', ["n.a"]),
        ("a.json", '{"n.a": 1, "n": {"a": 2}}', '{"n.a": 1}', '{"n": {"a": 2}}', []),
        ("m.py", "def f(): 1\ndef f(): 2", "def f(): 1", "def f(): 2", ["f"]),
        ("m.py", "a = 1\na = 2\nb = 3", "a = 1\na = 2", "a = 1\nb = 3", []),
        ("a.ts", "interface A {a}\ninterface A {b}", "interface A {a}", "interface A {b}", ["A"]),
        ("a.txt", "a = 1\na = 2", "a = 1", "a = 2", []),
    ],
)
def test_only_a_name_that_the_merge_itself_doubled_is_reported(path, merged, ours, theirs, names):
    assert doubled(path, merged.encode(), ours.encode(), theirs.encode()) == names
