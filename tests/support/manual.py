"""The README and the pages under docs/, as a Markdown renderer sees them."""

import re
from functools import cache
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = ["README.md", *sorted(f"docs/{path.name}" for path in ROOT.glob("docs/*.md"))]


@cache
def _tokens(page):
    return MarkdownIt().enable("table").parse((ROOT / page).read_text())


def _inline(page, *types):
    return [child for token in _tokens(page) for child in token.children or () if child.type in types]


def blocks(page, *languages):
    """The text of each fenced block in one of these languages."""
    return [token.content for token in _tokens(page) if token.type == "fence" and token.info in languages]


def code_spans(page):
    return [span.content for span in _inline(page, "code_inline")]


def links(page):
    return [link.attrGet("href") or link.attrGet("src") for link in _inline(page, "link_open", "image")]


def anchors(page):
    """The anchor of each heading, by GitHub's rule."""
    tokens, found = _tokens(page), []
    for title in (tokens[at + 1] for at, token in enumerate(tokens) if token.type == "heading_open"):
        text = "".join(child.content for child in title.children)
        found.append(re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-"))
    return [f"{name}-{n}" if (n := found[:at].count(name)) else name for at, name in enumerate(found)]
