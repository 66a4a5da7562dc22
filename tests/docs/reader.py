"""Follows a page of the manual as a user would, in a rig's folder.

| The page has            | The reader                                                     |
| a block named as a file | saves it                                                       |
| `sh`                    | runs each command; `serve`, or one that ends in &, is left on  |
| `toml`                  | adds it to benchside.toml, which must then be valid            |
| `python`                | runs it                                                        |
| `text`                  | waits to see each line, with any numbers, and anything for "…" |
| "press Ctrl-C"          | stops the daemon                                               |
"""

import contextlib
import functools
import glob
import io
import re
import shlex
import subprocess
import sys
import tomllib
from collections import deque

import psutil
import tomli_w
from click.testing import CliRunner

from benchside.cli.main import benchside
from benchside.service.configuration import load_plan
from tests.docs.pages import Block
from tests.rig import interrupt, wait_for

NEEDS_A_PROCESS = ("benchside simulate skalar",)  # It takes over signals.


class Reader:
    def __init__(self, page, rig, passed_over):
        self.page, self.rig = page, rig
        self.stand_ins = {}  # For what a test cannot have, such as another machine's name.
        self.exit_codes = {}
        self.printed = ""
        self.names = {}  # What the last Python block defined.
        self.background = []
        self.steps = deque()
        for part in page.parts():
            if isinstance(part, Block) and part not in passed_over:
                self.steps += self._steps(part)
            elif isinstance(part, str) and "press Ctrl-C" in part:
                self.steps.append((part, lambda _: self.ctrl_c()))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.background:
            for each in [*process.children(recursive=True), process]:
                with contextlib.suppress(psutil.NoSuchProcess):
                    each.kill()
            process.wait()

    def follow(self, until=None):
        """Takes the steps before the first that holds `until`, or else all that are left."""
        while self.steps and not (until and until in self.steps[0][0]):
            text, step = self.steps.popleft()
            for written, stand_in in self.stand_ins.items():
                text = text.replace(written, str(stand_in))
            with contextlib.chdir(self.rig.folder):
                step(text)
        assert self.steps or not until, f"{self.page.name} has no step with {until}"

    def run(self, command):
        program, *arguments = (found for word in shlex.split(command) for found in self._glob(word))
        expected = next((n for part, n in self.exit_codes.items() if part in command), 0)
        if command == "benchside serve":
            self.rig.start()
        elif command.endswith("&"):
            module = [sys.executable, "-m", program, *arguments[:-1]]
            self.background.append(psutil.Popen(module, stderr=subprocess.DEVNULL))
        elif command.startswith(NEEDS_A_PROCESS):
            self.printed += self.rig.cli(*arguments, expect=expected)
        else:  # In this process, since most of a command's time goes into starting Python.
            assert program == "benchside", f"Cannot run this, so list it with a reason: {command}"
            with contextlib.chdir(self.rig.folder):
                done = CliRunner().invoke(benchside, arguments, catch_exceptions=False)
            assert done.exit_code == expected, f"{command}\n{done.output}"
            self.printed += done.output

    def ctrl_c(self):
        interrupt(self.rig.process)
        assert self.rig.process.wait(60) == 0, self.rig.log()

    def _steps(self, block):
        if block.language == "sh":
            return [(command, self.run) for command in block.commands()]
        if block.language == "":  # A diagram, or a sample of a format.
            return []
        if block.file:
            return [(block.text, functools.partial(self._save, block.file))]
        steps = {"toml": self._configure, "python": self._execute, "text": self._see}
        assert block.language in steps, f"Cannot run this, so list it with a reason: {block.text}"
        return [(block.text, steps[block.language])]

    def _glob(self, word):
        return sorted(glob.glob(word, root_dir=self.rig.folder)) if "*" in word else [word]  # noqa: PTH207

    def _save(self, name, text):
        (self.rig.folder / name).write_text(text, encoding="utf-8")

    def _configure(self, text):
        path = self.rig.config
        tables = tomllib.loads(path.read_text(encoding="utf-8")) if path.exists() else {}
        for name, table in tomllib.loads(text).items():
            tables[name] = tables.get(name, {}) | table
        path.write_text(tomli_w.dumps(tables), encoding="utf-8")
        load_plan(path)

    def _execute(self, code):
        self.names = {"__name__": "__main__"}
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(compile(code, self.page.name, "exec"), self.names)
        self.printed += printed.getvalue()

    def _see(self, text):
        def unseen():
            said = self.printed + (self.rig.log() if self.rig.process else "")
            return [line for line in text.splitlines() if not re.search(_pattern(line), said)]

        if self.rig.process:
            with contextlib.suppress(AssertionError):
                wait_for(lambda: not unseen(), interval_s=0.2)
        assert not unseen(), self.printed


def _pattern(line):
    words = " +".join(map(re.escape, line.split()))
    return re.sub(r"\d+", r"\\d+", words).replace("…", ".*").replace("/", r"[/\\]")
