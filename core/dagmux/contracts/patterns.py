"""Turning a contract's patterns, written for JavaScript, into regexes of the `regex` package."""

import re

_SLASHED = re.compile(r"/(.+)/([dgimsuvy]*)", re.DOTALL)
_TOKEN = re.compile(
    r"\\(?:[pPu]\{[^}]*\}|k<\w+>|c[A-Za-z]|u[0-9A-Fa-f]{4}|x[0-9A-Fa-f]{2}|.)|\[\^?\]|\{\d+(?:,\d*)?\}|.",
    re.DOTALL,
)
_LOOKS_LIKE_REGEX = re.compile(r"\\\S|\.[*+]|[^\s|]\|[^\s|]|^\^|\$$|\][*+]|\(\?")


def translate(written: str, loose: bool = False) -> str:
    """Return the regex for a pattern. Raise `ValueError`, with the cause, where there is none.

    A `loose` pattern without slashes is plain text in which `...` stands for anything; where it looks
    like a regex, that reading matches too.
    """
    if "\b" in written:
        raise ValueError("in double quotes `\\b` means a backspace")
    if slashed := _SLASHED.fullmatch(written):
        flags = "".join(flag for flag in "ims" if flag in slashed[2])
        return _checked(f"(?{flags}:{_from_javascript(slashed[1])})")
    if not loose:
        if written.startswith("/"):
            raise ValueError("it does not end with `/` and flags; in YAML, ` #` opens a comment")
        return _checked(_from_javascript(written))
    pieces = [re.escape(piece) for piece in re.split(r"(?<![{\[(,\s])\.\.\.|\.\.\.(?![\w$])", written)]
    boundary = r"\b" if re.match(r"\w", written, re.ASCII) else ""
    literal = boundary + ".*?".join(pieces)
    if _LOOKS_LIKE_REGEX.search(written):
        try:
            return _checked(f"{literal}|{_from_javascript(written)}")
        except ValueError:
            pass
    return _checked(literal)


def domains(names: list[str], allowed: bool) -> str:
    """Return the regex for a URL whose host is one of `names` or, where those are `allowed`, none of them."""
    host = rf"(?:[\w-]+\.)*(?:{'|'.join(map(re.escape, names))})(?![\w-]|\.\w)"
    return rf"(?i:\b(?:http|ws)s?://{f'(?!{host})[a-z0-9][a-z0-9.-]*' if allowed else host})"


def _from_javascript(source: str) -> str:
    """Rewrite what the two dialects spell differently."""
    out, in_class = [], False
    for token in _TOKEN.findall(source):
        if token.startswith("\\") and len(token) > 1:
            token = _escape(token[1:], in_class)
        elif in_class:
            in_class = not token.endswith("]")
            token = f"\\{token}" if token.startswith("[") else token
        elif token == "[":
            in_class = True
        else:
            # A bare brace is text in JavaScript, and fuzzy matching in `regex`.
            token = {"[^]": r"[\s\S]", "[]": "(?!)", "{": r"\{"}.get(token, token)
        out.append(token)
    return "".join(out)


def _escape(rest: str, in_class: bool) -> str:
    if rest.startswith("k<"):
        return f"(?P={rest[2:-1]})"
    if rest.startswith("u{"):
        return f"\\U{rest[2:-1]:0>8}"
    if rest.startswith("c") and len(rest) == 2:
        return f"\\x{ord(rest[1]) % 32:02x}"
    if len(rest) == 1 and rest.isalpha() and rest not in "bBdDfnrsStvwW":
        return rest  # JavaScript reads `\A` as `A`.
    if rest in ("d", "w") and in_class:
        return "0-9" if rest == "d" else "A-Za-z0-9_"
    return f"(?a:\\{rest})" if rest in "bBdDwW" and not in_class else f"\\{rest}"


def _checked(source: str) -> str:
    import regex

    # The library unrolls counted repeats as it compiles them.
    size = 1
    for count in re.findall(r"(?<!\\)\{(\d+)(?:,\d*)?\}", source):
        size = size * max(1, int(count)) if f"){{{count}" in source else size + int(count)
    if size > 1_000_000:
        raise ValueError("it repeats more than a million times")
    try:
        matches_nothing = regex.compile(source).search("", timeout=1)
    except (regex.error, RecursionError, OverflowError, TimeoutError) as error:
        raise ValueError(getattr(error, "msg", "it is too complex")) from None
    if matches_nothing and not re.search(r"[\^$]|\(\?<?[!=]", source):
        raise ValueError("it matches every file, even an empty one")
    return source
