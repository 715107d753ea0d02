"""Every relative link of the manual leads somewhere, and the README leads to every page."""

import re

import pytest

from e2e.harness import REPOSITORY
from manual.pages import PAGES, prose

READMES = sorted(
    str(path.relative_to(REPOSITORY))
    for pattern in ("deploy/README.md", "examples/*/README.md")
    for path in REPOSITORY.glob(pattern)
)


def links(page):
    targets = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]*`", "", prose(page)))
    return [target for target in targets if not re.match(r"\w+:", target)]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(page, link):
    name, _, anchor = link.partition("#")
    target = (REPOSITORY / page).parent / name if name else REPOSITORY / page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", [*PAGES, *READMES])
def test_links_resolve(page):
    assert [link for link in links(page) if not resolves(page, link)] == []


def test_the_readme_links_to_every_page():
    assert set(PAGES) - set(links("README.md")) == {"README.md"}
