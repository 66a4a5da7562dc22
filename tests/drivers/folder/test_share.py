"""A real daemon watching a real mount that fails in each way that a share can."""

import os
import shutil
import subprocess
import time

import psutil
import pytest
from PIL import Image

from benchside.recording import open_run
from tests.rig import wait_for

pytestmark = pytest.mark.heavy

CONFIGURATION = '[sources.camera]\ndriver = "camera"\nfolder = "share"\n'
HOUR_NS = 3600 * 10**9


class Share:
    """The folder `server`, served by FUSE on `share` in a mount namespace of its own."""

    def __init__(self, folder, holder):
        self.server, self.mount_point = folder / "server", folder / "share"
        self.server.mkdir()
        self.mount_point.mkdir()
        self.inside = ["nsenter", "--mount", f"--target={holder.pid}", f"--wd={folder}"]
        self.process = None
        self._shade = 0

    def save(self, name):
        self._shade += 20
        Image.new("L", (16, 16), self._shade).save(self.server / name)

    def mount(self):
        self.process = psutil.Popen([*self.inside, "bindfs", "-f", self.server, self.mount_point])
        probe = [*self.inside, "mountpoint", "-q", self.mount_point]
        wait_for(lambda: subprocess.run(probe).returncode == 0)

    def unmount(self):
        subprocess.run([*self.inside, "umount", "--lazy", self.mount_point], check=True)
        self.disconnect()

    def disconnect(self):
        if self.process and self.process.poll() is None:
            self.process.kill()
            self.process.wait()

    def restore(self, hours):
        """Every file gets another inode, and a date that is off by `hours`."""
        before = self.server.rename(self.server.with_name("before"))
        shutil.copytree(before, self.server)
        for path in self.server.iterdir():
            os.utime(path, ns=(0, path.stat().st_mtime_ns + hours * HOUR_NS))
        shutil.rmtree(before)


@pytest.fixture
def share(rig, missing):
    if not (shutil.which("bindfs") and os.access("/dev/fuse", os.W_OK) and os.geteuid() == 0):
        missing("needs root, and Debian's bindfs")
    command = ["unshare", "--mount", "sh", "-c", "echo; exec cat"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            missing("needs the right to make a mount namespace")
        share = Share(rig.folder, holder)
        rig.command = [*share.inside, *rig.command]
        yield share
        share.disconnect()


def test_no_file_is_lost_or_taken_twice_and_the_operator_is_told(rig, share):
    def camera():
        return rig.status()["sources"]["camera"]

    def away_and_back(words, mend):
        wait_for(lambda: (c := camera())["state"] == "waiting" and words in c["detail"])
        saved.append(f"{len(saved)}.png")
        share.save(saved[-1])
        mend()
        wait_for(lambda: camera()["total_rows"] >= len(saved) - before_restart)
        wait_for(lambda: camera()["state"] == "watching")

    # The very first start finds a bare mount point, and the share then brings years of files.
    share.save("old.png")
    os.utime(share.server / "old.png", (1e9, 1e9))
    time.sleep(0.1)  # A file that came within a clock tick of the start counts as new.
    rig.start(CONFIGURATION)
    share.mount()
    saved, before_restart = ["0.png"], 0
    share.save("0.png")
    wait_for(lambda: camera()["total_rows"])

    share.unmount()
    share.restore(hours=1)
    away_and_back("nothing is mounted", share.mount)
    wait_for(lambda: "0.png has a new date" in rig.log())

    share.process.suspend()
    away_and_back("does not answer", share.process.resume)

    share.disconnect()
    away_and_back("cannot be read", lambda: (share.unmount(), share.mount()))

    rig.stop()
    share.unmount()
    share.restore(hours=-1)
    before_restart = len(saved)
    rig.start()
    away_and_back("nothing is mounted", share.mount)
    wait_for(lambda: "4 files have a new date" in rig.log())

    taken, kinds = [], []
    for path in rig.stop():
        with open_run(path) as run:
            taken += [name for segment in run["camera"] for name in segment["file"]]
            kinds += [event.kind for _, event in run.events]
    assert taken == saved
    assert [k for k in kinds if k in ("outage", "reconnected")] == ["outage", "reconnected"] * 4
    assert "Passed over 1 file" in rig.log()
