"""What a diff changes, wherever in its files that is, so that a review can be compared with a commit."""

from collections import Counter

FILE = "(the file itself)"


def changes(diff):
    """How many more times each (path, line) is there afterwards."""
    net, path, in_hunk = Counter(), None, False
    for line in diff.splitlines():
        if line.startswith("diff --git "):
            path, in_hunk = line.rpartition(" b/")[2], False
        elif line.startswith("@@"):
            in_hunk = True
        elif line.startswith(("new file mode", "deleted file mode")):
            net[path, FILE] += 1 if line.startswith("new") else -1
        elif in_hunk and line.startswith(("+", "-")):
            net[path, line[1:]] += 1 if line.startswith("+") else -1
    return frozenset((path, line, count) for (path, line), count in net.items() if count)
