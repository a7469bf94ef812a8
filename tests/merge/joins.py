"""The check that every table of joined additions shares."""

from dagmux.merge.structured import merge


def assert_joined(case, newline):
    """Merge one row of a `JOINED` table, with either side as ours."""
    path, template, base, ours, theirs, *result = case

    def fill(part):
        return template.replace("@@", part).replace("\n", newline).encode()

    for first, second in ((ours, theirs), (theirs, ours)):
        expected = result[0] if result else first + second
        assert merge(path, fill(base), fill(first), fill(second)) == fill(expected)
