"""Every link within the manual leads somewhere, and every page can be found."""

import os
from urllib.parse import unquote, urlsplit

import pytest

from tests.support.manual import PAGES, ROOT, anchors, links


def targets(page):
    """Each relative link of the page, as a path from the root and an anchor."""
    for link in map(urlsplit, links(page)):
        if not link.scheme:
            path = os.path.join(os.path.dirname(page), unquote(link.path)) if link.path else page
            yield os.path.normpath(path), unquote(link.fragment)


@pytest.mark.parametrize("page", PAGES)
def test_every_link_has_its_file_and_its_heading(page):
    broken = [
        f"{path}#{anchor}"
        for path, anchor in targets(page)
        if not (ROOT / path).exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []


def test_the_readme_links_to_every_page():
    assert set(PAGES) - {path for path, _ in targets("README.md")} - {"README.md"} == set()
