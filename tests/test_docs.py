"""The manual's links lead somewhere, and its reference pages leave nothing out."""

import re

import pytest
import typer
from making import CHECKOUT

from cleanlab_cs.commands import app
from cleanlab_cs.reports.columns import COLUMNS
from cleanlab_cs.training.recipe import Recipe

PAGES = [*CHECKOUT.glob("README.md"), *sorted(CHECKOUT.glob("docs/**/*.md"))]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)


def links(page):
    """The file and the anchor of each relative link."""
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in found]


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-") for text in headings}


def test_every_relative_link_and_anchor_resolves():
    broken = [
        f"{page.name}: {file.name}#{anchor}"
        for page in PAGES
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert not broken


def test_the_readme_links_to_every_page():
    readme, *others = PAGES
    assert set(others) <= {file for file, _ in links(readme)}


def test_every_page_that_the_source_names_exists():
    source = "".join(file.read_text("utf-8") for file in CHECKOUT.glob("cleanlab_cs/**/*.py"))
    named = {CHECKOUT / path for path in re.findall(r"docs/[\w/-]+\.md", source)}
    assert named
    assert named <= set(PAGES)


def test_the_reference_has_every_command_and_flag_and_no_other_flag():
    text = (CHECKOUT / "docs/reference/commands.md").read_text("utf-8")
    commands = typer.main.get_command(app).commands
    parameters = [parameter for command in commands.values() for parameter in command.params]
    flags = {word for p in parameters for word in (*p.opts, *p.secondary_opts) if word[0] == "-"}
    assert set(commands) <= set(re.findall(r"^    nlclean (\w+)", text, re.MULTILINE))
    assert set(re.findall(r"(?<![\w-])--[a-z][a-z-]*", text)) == flags | {"--help", "--version"}


@pytest.mark.parametrize(
    ("page", "names"), [("files.md", COLUMNS), ("recipes.md", Recipe().values())]
)
def test_the_reference_has_every_report_column_and_recipe_key(page, names):
    assert set(names) <= set(re.findall(r"`(\w+)`", prose(CHECKOUT / "docs/reference" / page)))
