"""Writes configuration.md and commands.md from the code: python docs/reference.py"""

import inspect
import json
from importlib.metadata import distribution
from pathlib import Path

import click

from benchside.cli.main import benchside
from benchside.journal import plan

FOLDER = Path(__file__).parent
GENERATED = "<!-- The rest is written by docs/reference.py. -->"
TABLES = {
    "recording": plan.RecordingSettings,
    "hub": plan.HubSettings,
    "dashboard": plan.DashboardSettings,
    "network": plan.NetworkSettings,
}
KINDS = {"string": "text", "integer": "integer", "boolean": "true or false", "object": "table"}
BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}


def table(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    cells = ([cell.replace("|", r"\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def literal(value):
    return f"`{json.dumps(value, ensure_ascii=False)}`"


def takes(schema):
    """What a setting takes, in words."""
    if "anyOf" in schema:
        return ", or ".join(takes(one) for one in schema["anyOf"] if one.get("type") != "null")
    if "enum" in schema:
        return ", ".join(map(literal, schema["enum"]))
    if "prefixItems" in schema:
        return f"[{', '.join(map(takes, schema['prefixItems']))}]"
    if schema.get("type") == "array":
        return f"list of {takes(schema['items'])}"
    kind = schema.get("format") or schema.get("type", "object")
    bounds = [f"{sign} {schema[key]:.10g}" for key, sign in BOUNDS.items() if key in schema]
    return f"{KINDS.get(kind, kind)} {', '.join(bounds)}".strip()


def settings_table(settings):
    schema, rows = settings.model_json_schema(), []
    for name, setting in schema["properties"].items():
        default = (
            "" if setting.get("default") in (None, "", [], {}) else literal(setting["default"])
        )
        default = "required" if name in schema.get("required", ()) else default
        rows.append([f"`{name}`", takes(setting), default, setting["description"]])
    return table(["Setting", "Takes", "Default", "Meaning"], rows) if rows else "No settings."


def configuration():
    for name, settings in TABLES.items():
        yield from (f"## `[{name}]`", settings_table(settings))
    for group in "drivers", "stages":
        yield f"## {group.title()}"
        points = distribution("benchside").entry_points.select(group=f"benchside.{group}")
        for name, part in sorted((point.name, point.load()) for point in points):
            summary = inspect.getdoc(part).split("\n\n")[0]
            yield from (f"### `{name}`", summary, settings_table(part.settings_type))


def commands(group, parent, words=()):
    for name in group.list_commands(parent):
        command = group.get_command(parent, name)
        context = click.Context(command, parent, name)
        usage = " ".join(["benchside", *words, name, *command.collect_usage_pieces(context)])
        yield f"{'#' * (2 + len(words))} `{' '.join([*words, name])}`"
        yield f"`{usage}`"
        yield inspect.cleandoc(command.help).replace("\b\n", "")
        options = (param for param in command.params if isinstance(param, click.Option))
        records = filter(None, (option.get_help_record(context) for option in options))
        if rows := [[f"`{flags}`", " ".join(text.split())] for flags, text in records]:
            yield table(["Option", "Meaning"], rows)
        if isinstance(command, click.Group):
            yield from commands(command, context, (*words, name))


def pages():
    """Each page's path and its text, which keeps what stands above `GENERATED`."""
    for name, parts in (
        ("configuration.md", configuration()),
        ("commands.md", commands(benchside, click.Context(benchside, show_default=True))),
    ):
        introduction = (FOLDER / name).read_text(encoding="utf-8").partition(GENERATED)[0]
        yield FOLDER / name, "\n\n".join([introduction + GENERATED, *parts]) + "\n"


if __name__ == "__main__":
    for path, text in pages():
        path.write_text(text, encoding="utf-8", newline="\n")
