import os
from pathlib import Path

import pytest
from hypothesis import settings

from tests.rig import Rig

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def missing():
    """Skips a test that lacks something on a user's machine, and fails it in CI."""
    return pytest.fail if os.environ.get("CI") else pytest.skip


@pytest.fixture(scope="session")
def shared_data(missing):
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        missing("needs the real instrument files in ../shared/data")
    return folder


@pytest.fixture
def rig(tmp_path):
    """A folder in which to run commands and a real daemon, which is killed afterwards."""
    rig = Rig(tmp_path)
    yield rig
    rig.kill_all()
