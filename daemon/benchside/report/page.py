"""A document as one HTML file, with no scripts and nothing to fetch."""

from collections.abc import Callable, Iterator
from html import escape
from importlib import resources

from benchside.report.document import Document, Listing, Montage, Section, Shares
from benchside.report.figures import Drawable
from benchside.views.embedding import photo_url
from benchside.views.panels import Gallery, Item, Note, Panel, Table

GENERATOR = "Made by benchside report"
"""In each file that is written, which is how a later report knows that it may replace it."""

MOST_UNBROKEN = 24
POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"

Render = Callable[[Section, Drawable], str]
"""Gives a figure as a data URL."""


def page(document: Document, render: Render) -> Iterator[str]:
    style = resources.files(__package__).joinpath("style.css").read_text("utf-8")
    facts = (f"<dt>{escape(k)}</dt><dd>{escape(v)}</dd>" for k, v in document.facts if v)
    sections = list(enumerate(document.sections))
    links = (f'<a href="#s{i}">{escape(s.title)}</a>' for i, s in sections if s.level == 1)
    yield f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="generator" content="{GENERATOR}">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{escape(document.title)}</title>
<style>{style}</style>
<header><p>Benchside report</p><h1>{escape(document.title)}</h1><dl>{"".join(facts)}</dl></header>
<nav>{" ".join(links)}</nav>
"""
    for number, section in sections:
        heading = f"h{section.level + 1}"
        yield f'<section id="s{number}"><{heading}>{escape(section.title)}</{heading}>\n'
        for panel in section.panels:
            for piece in panel.sheets() if isinstance(panel, Montage | Shares) else [panel]:
                yield _panel(piece, section, render) + "\n"
        yield "</section>\n"
    yield "</html>\n"


def _panel(panel: Panel, section: Section, render: Render) -> str:
    title, caption = _element("b", panel.title), _element("span", panel.caption)
    if isinstance(panel, Note):
        headline = _element("strong", panel.headline)
        return f'<p class="note {panel.level}">{title} {headline} {caption}</p>'
    body, kind = "", "wide long"
    if isinstance(panel, Table):
        body = _table(panel)
        kind = kind if panel.size == "wide" or len(panel.headings) > 3 else "half"
    elif isinstance(panel, Gallery):
        body = f'<ul class="gallery">{"".join(map(_picture, panel.items))}</ul>'
    elif isinstance(panel, Listing):
        body = f"<pre>{escape(panel.text)}</pre>"
    elif isinstance(panel, Drawable):
        # The caption goes below, so that figures side by side start level.
        body, caption = _image(render(section, panel), panel.title) + caption, ""
        kind = "wide" if panel.size == "wide" else "half"
    return f'<figure class="{kind}"><figcaption>{title} {caption}</figcaption>{body}</figure>'


def _table(table: Table) -> str:
    headings = table.headings if any(table.headings) else ()
    head = "".join(f"<th>{escape(text)}</th>" for text in headings)
    rows = (f"<tr{_flag(item)}>{''.join(map(_cell, item.cells))}</tr>\n" for item in table.items)
    return f'<div class="rows"><table><thead><tr>{head}</tr></thead>{"".join(rows)}</table></div>'


def _cell(text: str) -> str:
    kind = ' class="prose"' if len(text) > MOST_UNBROKEN else ""
    return f"<td{kind}>{escape(text)}</td>"


def _picture(item: Item) -> str:
    image = "" if item.pixels is None else _image(photo_url(item.pixels, quality=80), "")
    return f"<li{_flag(item)}>{image}{''.join(_element('span', c) for c in item.cells)}</li>"


def _flag(item: Item) -> str:
    return ' class="flagged"' if item.flagged else ""


def _image(url: str, text: str) -> str:
    return f'<img alt="{escape(text)}" src="{url}">'


def _element(tag: str, text: str) -> str:
    """Left out if it has no text."""
    return f"<{tag}>{escape(text)}</{tag}>" if text else ""
