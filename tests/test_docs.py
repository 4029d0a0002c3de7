"""Run the manual's Python examples, and check its links and their anchors."""

import re

import pytest

from featsel_core.folders import APP_DIRECTORY

PAGES = [
    *(APP_DIRECTORY / name for name in ("README.md", "CHANGELOG.md", "data/README.md")),
    *sorted((APP_DIRECTORY / "docs").glob("*.md")),
]


def extract_examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if extract_examples(page)], ids=lambda page: page.name
)
def test_manual_examples_run(page, tmp_path, monkeypatch):
    (tmp_path / "data").symlink_to(APP_DIRECTORY / "data")
    monkeypatch.chdir(tmp_path)
    exec(compile("\n".join(extract_examples(page)), page.name, "exec"), {})


def read_prose(page):
    """Return the page without its code blocks, in which `#` starts a comment and not a heading."""
    return re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL | re.MULTILINE)


def list_anchors(page):
    """Return the anchors that GitHub generates for the page's headings."""
    headings = re.findall(r"^#+ (.+)", read_prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def find_broken_links(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)]+)", read_prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in list_anchors(target)):
            broken.append(link)
    return broken


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(APP_DIRECTORY).as_posix())
def test_link_targets_and_anchors_exist(page):
    assert find_broken_links(page) == []


def test_find_broken_links_reports_missing_files_and_anchors(tmp_path):
    page = tmp_path / "page.md"
    links = "[a](#the-run-command) [b](page.md#the-run-command) [c](#comment) [d](page.md#x) [e](other.md)"
    page.write_text(f"## The `run` command\n```sh\n# comment\n```\n{links}\n", encoding="utf-8")
    assert find_broken_links(page) == ["#comment", "page.md#x", "other.md"]
