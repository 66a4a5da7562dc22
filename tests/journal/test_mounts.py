import sys

import pytest

from benchside.journal import mounts
from benchside.journal.folders import Folders
from benchside.streams import BenchsideError


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has bare mount points.")
def test_a_disk_that_ought_to_be_mounted_is_missed(tmp_path, monkeypatch):
    line = f"UUID=12 {tmp_path}/lab\\040data ext4 nofail 0 2\n"
    for name in ("EXPECTED", "MOUNTED"):
        monkeypatch.setattr(mounts, name, tmp_path / name)
    mounts.EXPECTED.write_text(f"/dev/a / ext4\n# /dev/b {tmp_path} ext4\n/s none swap\n{line}")
    mounts.MOUNTED.write_text("")
    mounts.refuse_bare_mount_point(Folders(tmp_path / "runs"))
    with pytest.raises(BenchsideError, match="lab data, which is not mounted"):
        mounts.refuse_bare_mount_point(Folders(tmp_path / "lab data" / "runs"))
    mounts.MOUNTED.write_text(line)
    mounts.refuse_bare_mount_point(Folders(tmp_path / "lab data" / "runs"))
