"""A function in a user's file, as that file was when the configuration was read."""

import ast
import hashlib
import importlib.util
import re
import sys
import traceback
import types
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from pydantic import Field

from benchside.streams import BenchsideError
from benchside.streams.errors import explain, suggest
from benchside.streams.settings import Settings

MAX_BYTES = 2**20


class UserCode(Settings):
    file: str = Field(description="The file's name.")
    name: str = Field(description="The function's name.")
    code: str = Field(description="The file's text.")
    paths: dict[str, Path] = Field(description="The settings that the function takes as a Path.")

    @classmethod
    def read(cls, function: str, arguments: Mapping[str, Any], folder: Path) -> Self:
        """Checks `arguments` against the function, but runs nothing, so that nothing can hang."""
        parts = re.fullmatch(r"(.+\.py)(?::(\w+))?", function, re.IGNORECASE)
        if not parts:
            raise ValueError('`function` names a file and a function, as in "mine.py:area"')
        path, name = folder / Path(parts[1]).expanduser(), parts[2] or ""
        code = _source(path)
        try:
            definition = _definition(ast.parse(code), name, path.name)
        except SyntaxError:  # No fault of the configuration: the stage fails, and the rest goes on.
            return cls(file=path.name, name=name, code=code, paths={})
        taken = {a.arg: a.annotation for a in (*definition.args.args, *definition.args.kwonlyargs)}
        if not definition.args.kwarg and (unknown := arguments.keys() - taken.keys()):
            raise ValueError(
                f"{path.name}, line {definition.lineno}: {definition.name} has no parameter "
                f'"{min(unknown)}". {suggest(min(unknown), taken)}'
            )
        paths = {
            key: folder / Path(str(arguments[key])).expanduser()
            for key, annotation in taken.items()
            if key in arguments and annotation and re.search(r"\bPath\b", ast.unparse(annotation))
        }
        return cls(file=path.name, name=definition.name, code=code, paths=paths)

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.code.encode()).hexdigest()

    def load(self) -> Callable[..., Any]:
        """Runs the file afresh, so that its global variables carry nothing over."""
        module = types.ModuleType(f"benchside_function_{self.sha256}")
        sys.modules[module.__name__] = module  # Where `dataclass` looks for it.
        with self.blamed():
            exec(compile(self.code, f"<{self.file}>", "exec"), vars(module))
            function: Callable[..., Any] = getattr(module, self.name)
        return function

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Gives an error the last line of the file that it passed through."""
        try:
            yield
        except SyntaxError as error:
            raise BenchsideError(f"{self.file}, line {error.lineno}: {error.msg}.") from None
        except (Exception, SystemExit) as error:
            frames = traceback.walk_tb(error.__traceback__)
            lines = [n for frame, n in frames if frame.f_code.co_filename == f"<{self.file}>"]
            where = f"{self.file}, line {lines[-1]}" if lines else f"{self.file}:{self.name}"
            raise BenchsideError(f"{where}: {explain(error)}") from None


def _source(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError(f"{path} is over 1 MB. Make a plug-in of it")
        return importlib.util.decode_source(path.read_bytes())
    except OSError as error:
        raise ValueError(f"{path} cannot be read: {error.strerror}") from None
    except (SyntaxError, UnicodeDecodeError):
        raise ValueError(f"{path} is not UTF-8 text. Save it as UTF-8") from None


def _definition(tree: ast.Module, name: str, file: str) -> ast.FunctionDef:
    found = {node.name: node for node in tree.body if isinstance(node, ast.FunctionDef)}
    if not name and len(found) == 1:
        [name] = found
    if not name:
        raise ValueError(f'Name the function, as in "{file}:NAME". {suggest("", found)}')
    if name not in found:
        raise ValueError(f'{file} defines no function "{name}". {suggest(name, found)}')
    return found[name]
