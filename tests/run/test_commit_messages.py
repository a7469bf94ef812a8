"""The line of a commit message that closes an issue."""

from hypothesis import given
from hypothesis import strategies as st

from dagmux.run.query import commit_messages


@given(st.text(), st.integers(1, 999))
def test_an_issue_is_closed_once(text, number):
    message = commit_messages.cleaned(text) or "Subject"
    closed = commit_messages.with_closing(message, f"#{number}")
    assert commit_messages.with_closing(closed, f"#{number}") == closed
    assert closed.partition("\n")[0] == message.partition("\n")[0]


def test_closing_keeps_trailers_last_and_tells_issues_apart():
    signed = "feat: a\n\nFixes #120.\n\nSigned-off-by: A <a@example.invalid>"
    assert commit_messages.with_closing(signed, "#120") == signed
    assert commit_messages.with_closing(signed, "#12").endswith(
        "Closes #12\n\nSigned-off-by: A <a@example.invalid>"
    )
