"""How the demo's scripts look and how fast they go."""

import os
import re
import textwrap
import time

RED, GREEN, YELLOW, BLUE, MAGENTA, CYAN, GREY = "31", "32", "33", "34", "35", "36", "90"
PROSE_WIDTH = 38
"""The cockpit shows this many columns of a pane on a small terminal."""

_TOKENS = re.compile(
    r"""(?P<comment>#.*|\"\"\".*|>>>.*)|(?P<string>f?"[^"]*")|(?P<number>\b\d[\d.]*j?)"""
    r"|(?P<keyword>\b(?:def|return|import|from|for|in|if|else|not|or|yield)\b)|(?P<call>\w+(?=\())"
)
_TOKEN_COLOURS = {"comment": GREY, "string": GREEN, "number": YELLOW, "keyword": MAGENTA, "call": BLUE}


def paint(text: str, colour: str) -> str:
    return f"\x1b[{colour}m{text}\x1b[0m"


def highlighted(line: str) -> str:
    """A line of Python, roughly coloured."""
    return _TOKENS.sub(lambda token: paint(token[0], _TOKEN_COLOURS[token.lastgroup or ""]), line)


def pause(seconds: float) -> None:
    time.sleep(seconds * float(os.environ.get("DAGMUX_DEMO_PACE", "1")))


def speak(text: str) -> None:
    """Print a sentence word by word, as a model would."""
    print(paint("\n●", CYAN), end="")
    for number, line in enumerate(textwrap.wrap(text, PROSE_WIDTH)):
        if number:
            print(" ", end="")
        for word in line.split():
            print(f" {word}", end="", flush=True)
            pause(0.07)
        print()
    pause(0.4)
