"""A document as one HTML file, with no scripts and nothing to fetch."""

import base64
import io
from collections.abc import Callable, Iterator
from html import escape
from importlib import resources

from PIL import Image

from benchside.report.document import Document, Listing, Montage, Section, Shares
from benchside.report.figures import Drawable
from benchside.views.panels import Gallery, Item, Note, Panel, Table

GENERATOR = "Made by benchside report"
"""In each file that is written, which is how a later report knows that it may replace it."""

MOST_UNBROKEN = 24
POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"

Render = Callable[[Section, Drawable], tuple[str, bytes]]
"""Gives a figure's media type and its bytes."""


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
    title = f"<b>{escape(panel.title)}</b>" * bool(panel.title)
    caption = f"<span>{escape(panel.caption)}</span>" * bool(panel.caption)
    if isinstance(panel, Note):
        headline = f"<strong>{escape(panel.headline)}</strong>" * bool(panel.headline)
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
        body, caption = _image(*render(section, panel), panel.title) + caption, ""
        kind = "wide" if panel.size == "wide" else "half"
    return f'<figure class="{kind}"><figcaption>{title} {caption}</figcaption>{body}</figure>'


def _table(table: Table) -> str:
    head = "".join(f"<th>{escape(text)}</th>" for text in table.headings) * any(table.headings)
    rows = (f"<tr{_flag(item)}>{''.join(map(_cell, item.cells))}</tr>\n" for item in table.items)
    return f'<div class="rows"><table><thead><tr>{head}</tr></thead>{"".join(rows)}</table></div>'


def _cell(text: str) -> str:
    kind = ' class="prose"' * (len(text) > MOST_UNBROKEN)
    return f"<td{kind}>{escape(text)}</td>"


def _picture(item: Item) -> str:
    jpeg = io.BytesIO()
    if item.pixels is not None:
        Image.fromarray(item.pixels).save(jpeg, "JPEG", quality=80)
    lines = "".join(f"<span>{escape(cell)}</span>" for cell in item.cells if cell)
    return f"<li{_flag(item)}>{_image('image/jpeg', jpeg.getvalue(), '')}{lines}</li>"


def _flag(item: Item) -> str:
    return ' class="flagged"' * item.flagged


def _image(media_type: str, data: bytes, text: str) -> str:
    source = f"data:{media_type};base64,{base64.b64encode(data).decode()}"
    return f'<img alt="{escape(text)}" src="{source}">'
