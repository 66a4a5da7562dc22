"""The manual's pages, parsed as GitHub parses them."""

import itertools
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]


@dataclass(frozen=True)
class Block:
    """`file` is the name that the sentence before it ends with, as in "Save this as `a.py`:"."""

    language: str
    text: str
    file: str = ""

    def commands(self):
        lines = self.text.replace("\\\n", " ").splitlines()
        return [command for line in lines if (command := re.sub(r"\s+# .*", "", line).strip())]


class Page:
    def __init__(self, path):
        self.path = path
        self.name = path.relative_to(ROOT).as_posix().removeprefix("docs/")

    @cached_property
    def tokens(self):
        return MarkdownIt().enable("table").parse(self.path.read_text(encoding="utf-8"))

    def parts(self):
        """Each fenced block, and the text of each paragraph, heading and cell, in order."""
        before = ""
        for token in self.tokens:
            if token.type == "inline":
                yield (before := " ".join(token.content.split()))
            elif token.type == "fence":
                named = re.search(r"`([\w/]+\.\w+)`:$", before) if token.info != "sh" else None
                yield Block(token.info, token.content, named[1] if named else "")
                before = ""

    def blocks(self):
        return [part for part in self.parts() if isinstance(part, Block)]

    def code_spans(self):
        return [token.content for token in self._inline() if token.type == "code_inline"]

    def links(self):
        addresses = (token.attrGet("href") or token.attrGet("src") for token in self._inline())
        return list(filter(None, addresses))

    def headings(self):
        pairs = itertools.pairwise(self.tokens)
        return [title.content for token, title in pairs if token.type == "heading_open"]

    def anchors(self):
        return [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in self.headings()]

    def _inline(self):
        return [child for token in self.tokens for child in token.children or ()]


PAGES = {
    page.name: page
    for page in map(Page, [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/**/*.md"))])
}
