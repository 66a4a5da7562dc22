"""A report read back as a browser would read it."""

import base64
from dataclasses import dataclass, field
from html.parser import HTMLParser
from xml.etree import ElementTree


@dataclass
class Figure:
    title: str = ""
    rows: list = field(default_factory=list)
    images: list = field(default_factory=list)

    @property
    def records(self):
        return [dict(zip(self.rows[0], row, strict=True)) for row in self.rows[1:]]

    @property
    def texts(self):
        """The words of its drawing, which must be well-formed SVG."""
        svg = ElementTree.fromstring(self.images[0])
        return ["".join(node.itertext()) for node in svg.iterfind(".//{*}text")]


class Report(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.addresses, self.figures, self.text = set(), [], [], ""
        self._open, self._in_figure = "", False
        self.feed(path.read_text(encoding="utf-8"))
        self.is_whole = "cannot be shown" not in self.text

    def __getitem__(self, title):
        return self.all(title)[0]

    def all(self, title):
        return [figure for figure in self.figures if figure.title == title]

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self._open = tag
        self.addresses += [value for name, value in attrs if name in ("src", "href")]
        if tag == "figure":
            self.figures.append(Figure())
            self._in_figure = True
        elif tag == "tr":
            self.figures[-1].rows.append([])
        elif tag in ("td", "th"):
            self.figures[-1].rows[-1].append("")
        elif tag == "img":
            self.figures[-1].images.append(base64.b64decode(dict(attrs)["src"].split(",")[1]))

    def handle_endtag(self, tag):
        self._open = ""
        self._in_figure &= tag != "figure"

    def handle_data(self, data):
        self.text += data
        if self._open in ("td", "th"):
            self.figures[-1].rows[-1][-1] += data
        elif self._open == "b" and self._in_figure:
            self.figures[-1].title += data
