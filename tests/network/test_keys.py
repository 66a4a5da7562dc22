"""`benchside keys`, and the files that it keeps."""

import os
import re

import pytest
from click.testing import CliRunner

from benchside.cli.main import benchside
from benchside.hub.keys import Guest, Keys
from benchside.streams import BenchsideError

OTHER = "ab" * 32


@pytest.fixture
def keys(tmp_path):
    keys = Keys(tmp_path / "keys")
    keys.create()
    return keys


def run(folder, *arguments, expect=0):
    result = CliRunner().invoke(benchside, ["keys", "--folder", str(folder), *arguments])
    assert result.exit_code == expect, result.output
    return result.output


def test_the_key_is_made_once_and_only_its_public_half_is_shown(tmp_path):
    shown = run(tmp_path / "new")
    assert run(tmp_path / "new") == shown
    keys = Keys(tmp_path / "new")
    assert re.findall("[0-9a-f]{64}", shown) == [keys.public()]
    assert keys.pair()[1].decode() not in shown


def test_allowing_renaming_and_removing(keys):
    run(keys.folder, "allow", "server", OTHER.upper())
    assert "Zoë's PC (read-only)" in run(keys.folder, "allow", "Zoë's PC", OTHER, "--read-only")
    assert keys.guests() == {"Zoë's PC": Guest(key=OTHER, read_only=True)}
    assert "is not listed" in run(keys.folder, "remove", "server", expect=1)
    assert "Nobody may connect" in run(keys.folder, "remove", "Zoë's PC")


def test_what_is_no_other_machines_public_key_is_refused(keys):
    private = keys.pair()[1].decode()
    assert private not in run(keys.folder, "allow", "x", "--", private, expect=1)
    assert "64 digits" in run(keys.folder, "allow", "x", OTHER[:-1], expect=1)
    assert "own key" in run(keys.folder, "allow", "x", keys.public(), expect=1)
    assert not keys.guests()


def test_a_folder_that_is_in_other_use_is_left_alone(tmp_path):
    (tmp_path / "benchside.toml").touch()
    with pytest.raises(BenchsideError, match="their own folder"):
        Keys(tmp_path).create()


@pytest.mark.skipif(os.name != "posix", reason="Windows has no modes")
def test_the_private_key_is_private_or_not_used(keys):
    private = keys.folder / "private.key"
    assert (keys.folder.stat().st_mode & 0o777, private.stat().st_mode & 0o777) == (0o700, 0o600)
    private.chmod(0o644)
    with pytest.raises(BenchsideError, match="chmod 600"):
        keys.pair()


@pytest.mark.parametrize("content", [b"", b"short", b"\xff" * 40, b"~" * 40])
def test_a_damaged_private_key_is_named(keys, content):
    (keys.folder / "private.key").write_bytes(content)
    with pytest.raises(BenchsideError, match=r"private\.key is damaged"):
        keys.pair()


@pytest.mark.parametrize("text", ["[a", "a = 1", f'[a]\nkey = "{OTHER}"\nreadonly = true'])
def test_a_list_that_is_mistyped_lets_nobody_in(keys, text):
    (keys.folder / "allowed.toml").write_text(text)
    with pytest.raises(BenchsideError, match="nobody is let in"):
        keys.guests()


def test_a_list_saved_by_notepad_is_read(keys):
    (keys.folder / "allowed.toml").write_text(f'[a]\r\nkey = "{OTHER}"\r\n', encoding="utf-16")
    assert keys.guests() == {"a": Guest(key=OTHER)}
