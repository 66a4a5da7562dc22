"""Whatever becomes of the cache of compiled code, the answer is right."""

import importlib
import os
import subprocess
import sys

import numba
import pytest
from numba.core import caching

CALLER = """
from benchside.streams.compiled import compiled
from callee import OFFSET, scale

@compiled
def convert(x):
    return scale(x) + OFFSET
"""

CALLEE = """
from benchside.streams.compiled import compiled
OFFSET = {offset}

@compiled
def scale(x):
    return {gain} * x
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Writes the two modules, and returns `convert` as a new process would have it."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "caller.py").write_text(CALLER)

    def forget():
        for name in ("caller", "callee"):
            sys.modules.pop(name, None)

    def install(gain=2, offset=1):
        forget()
        (tmp_path / "callee.py").write_text(CALLEE.format(gain=gain, offset=offset))
        importlib.invalidate_caches()
        return importlib.import_module("caller").convert

    yield install
    forget()


def is_cached(function):
    return function(10) == 21 and sum(function.stats.cache_hits.values()) == 1


def refuse(*_):
    raise OSError("No space left on device")


def test_a_second_start_compiles_nothing(install):
    assert not is_cached(install())
    assert is_cached(install())


def test_an_upgrade_of_another_file_takes_effect(install):
    assert install()(10) == 21
    assert install(gain=30)(10) == 301
    assert install(gain=30, offset=500)(10) == 800


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
def test_files_emptied_by_a_power_cut_are_made_again(install, tmp_path, pattern):
    install()(10)
    files = list(tmp_path.rglob(pattern))
    assert files
    for file in files:
        file.write_bytes(b"")
    assert install()(10) == 21
    assert is_cached(install())


def test_a_full_disk_during_an_upgrade_leaves_no_old_code_behind(install, monkeypatch):
    install()(10)
    with monkeypatch.context() as disk:
        disk.setattr(caching.IndexDataCacheFile, "_save_data", refuse)
        assert install(gain=30)(10) == 301
    assert install(gain=30)(10) == 301


def test_no_folder_may_be_written(install, monkeypatch):
    monkeypatch.setattr(caching._CacheLocator, "ensure_cache_path", refuse)
    assert install()(10) == 21


def test_cached_code_runs_in_a_process_that_has_compiled_nothing(install, tmp_path):
    install()(10)
    script = "import sys, caller; print(caller.convert(10), 'scipy.linalg' in sys.modules)"
    variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    said = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=variables)
    assert said.split() == [b"21", b"False"]
