"""Telling a plain command line from one that a shell would make more of."""

import re
import shlex

_PLAIN = re.compile(r"""(?:[\w @%+=:,./-]|'[^']*'|"(?:[^"\\$`!]|!(?=[\s"])|\\["\\n])*")*""")


def words(line: str) -> list[str] | None:
    """The arguments of a line that runs one program and nothing else, or None for any other line.

    An operator, a substitution, a redirection, a pattern or a leading variable makes it another line.
    """
    line = line.strip(" \n")
    # In fish, a backslash can also hide a single quote, which would then end elsewhere.
    if not _PLAIN.fullmatch(line) or "\\'" in line:
        return None
    found = shlex.split(line)
    return found if found and "=" not in found[0] else None
