"""What can be checked by reading: links, and the commands that a page names."""

import re
import shlex
from importlib.util import find_spec

import click
import pytest

from benchmarks.__main__ import NAMES as BENCHMARKS
from benchside.cli.main import benchside
from docs import reference
from tests.docs.pages import PAGES, ROOT, Page

each_page = pytest.mark.parametrize("page", PAGES.values(), ids=PAGES)
BENCHSIDE = re.compile(r'(?:^|&& |-- )(?:[^\s=]*[/\\])?benchside"? ([^&]+)')


def parse(words, command=benchside):
    """Raises for an unknown command or option. No file need exist."""
    context = click.Context(command)
    _, rest, _ = command.make_parser(context).parse_args(words)
    if rest and isinstance(command, click.Group):
        if not rest[0].isupper():  # A placeholder.
            parse(rest[1:], command.resolve_command(context, rest)[1])
    elif rest:
        raise click.UsageError(f"Too many arguments: {rest}")


def commands_in(page):
    blocks = (block for block in page.blocks() if block.language in ("sh", "bat"))
    spans = (span for span in page.code_spans() if "[OPTIONS]" not in span)
    return [*spans, *(command for block in blocks for command in block.commands())]


@each_page
def test_links_lead_somewhere(page):
    for link in page.links():
        if not link.startswith("https://"):
            name, _, anchor = link.partition("#")
            path = (page.path.parent / name).resolve() if name else page.path
            assert path.exists(), link
            assert not anchor or anchor in Page(path).anchors(), link


@each_page
def test_commands_have_the_options_that_they_are_given(page):
    for command in commands_in(page):
        for arguments in BENCHSIDE.findall(command):
            if not arguments.startswith("crc32"):  # The last line of a run's file.
                parse(shlex.split(arguments, posix=False))


@pytest.mark.parametrize("wrong", ["analyse x", "analyze x --eech", "keys allow a b c"])
def test_a_wrong_command_would_be_noticed(wrong):
    with pytest.raises(click.UsageError):
        parse(wrong.split())


@each_page
def test_the_benchmarks_and_the_project_files_that_are_named_exist(page):
    for command in commands_in(page):
        for module in re.findall(r"-m (benchmarks\.[a-z_]+)", command):
            assert find_spec(module), command
            assert module.removeprefix("benchmarks.") not in BENCHMARKS, "It has no main."
        for names in re.findall(r"-m benchmarks((?: [a-z_]+)+)", command):
            assert set(names.split()) <= set(BENCHMARKS), command
        for path in re.findall(r"(?<![\w/])(?:campaign|deploy|examples|tests)/[\w./-]*", command):
            assert (ROOT / path).exists() or (ROOT / "examples/thermometer" / path).exists(), path


@each_page
def test_no_command_hides_in_a_block_without_a_language(page):
    for block in page.blocks():
        if block.language not in ("sh", "bat", "python"):
            assert not re.search(r"^(benchside|pip|pytest|python3?) ", block.text, re.MULTILINE)


def test_the_readme_leads_to_every_page():
    linked = {link.partition("#")[0].removeprefix("docs/") for link in PAGES["README.md"].links()}
    assert set(PAGES) - linked == {"README.md"}


def test_the_reference_is_as_the_code_would_write_it():
    stale = [path for path, text in reference.pages() if path.read_text(encoding="utf-8") != text]
    assert not stale, "Run: python docs/reference.py"


@pytest.mark.parametrize("name", ["commands.md", "configuration.md"])
def test_the_references_introduction_leads_to_every_entry(name):
    page = PAGES[name]
    entries = {f"#{part.strip('`[]')}" for part in page.headings() if re.fullmatch(r"`\S+`", part)}
    assert entries
    assert entries <= set(page.links())
