"""A command line counts as plain only where a shell would run just those words."""

import shlex
import subprocess

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from dagmux.worker.command_line import words


@pytest.mark.parametrize(
    "line",
    [
        *("", "a; b", "a && b", "a | b", "a &", "a\nb", "a > f", "a < f", "a $(b)", "a `b`", 'a "$(b)"'),
        *('a "`b`"', "a $X", "X=1 a", "a *", "a ~", "a {b,c}", "a # b", "a 'b", "(a)", r"a 'b\' ';c;'"),
    ],
)
def test_a_line_that_does_more_has_no_words(line):
    assert words(line) is None


def test_quoted_text_is_one_word():
    summary = "Add `x`; costs $5 & more\n\nSecond paragraph"
    assert words(f"dagmux worker done -m {shlex.quote(summary)}\n")[3:] == ["-m", summary]
    assert words('say "It\'s \\"done\\"; really!"') == ["say", 'It\'s "done"; really!']


@example('"a\\nb" \'\' c"\\\\"')
@given(st.text("ab =-'\"\\n!é", max_size=8))
def test_the_words_are_those_that_a_shell_passes(text):
    line = f"printf '%s:' x {text}"
    if found := words(line):
        printed = subprocess.run(["sh", "-c", line], capture_output=True, text=True, check=True).stdout
        assert printed.split(":")[:-1] == found[2:]
