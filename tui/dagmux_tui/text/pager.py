"""A diff as git hands it to a pager."""

from dagmux.base.text import plain

_COLOURS = {"+": "32", "-": "31", "@": "36", "d": "1"}


def for_a_pager(diff: str, *, colour: bool) -> bytes:
    """The diff with git's colours, and without any escape of its own that could drive the terminal."""
    lines = [plain(line.replace("\x1b", "<1B>")) for line in diff.removesuffix("\n").split("\n")]
    if colour:
        lines = [f"\x1b[{_COLOURS[one[0]]}m{one}\x1b[m" if one[:1] in _COLOURS else one for one in lines]
    return "".join(f"{line}\n" for line in lines).encode(errors="replace")
