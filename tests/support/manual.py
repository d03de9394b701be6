"""The manual's pages, as the tests that hold them to the program need them."""

from __future__ import annotations

import re
from pathlib import Path

TOP = Path(__file__).parents[2]
PAGES = [TOP / "README.md", *sorted((TOP / "docs").glob("*.md"))]


def section(page: str, title: str) -> str:
    """From a heading to the next."""
    text = (TOP / "docs" / page).read_text()
    return re.split(r"^#+ [A-Z]", re.split(rf"^#+ {re.escape(title)}\n", text, flags=re.M)[1], flags=re.M)[0]


def table(text: str) -> list[list[str]]:
    """The cells of each row, less the headings."""
    rows = [[cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1]] for line in text.split("\n") if line.startswith("|")]
    return [row for row, below in zip(rows, [*rows[1:], [""]]) if "---" not in (row[0], below[0])]


def blocks(text: str, language: str) -> list[str]:
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.M | re.S)
