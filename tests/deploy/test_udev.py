"""The udev rule, applied by udev itself to made-up devices in a mount namespace."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.heavy

RULES = Path(__file__).resolve().parents[2] / "deploy" / "linux" / "70-benchside.rules"

# All that udev could change is hidden first.
PLUG_IN = """
for folder in /sys /dev /run /etc/udev /lib/udev; do mount -t tmpfs none $folder; done
mkdir -p /lib/udev/rules.d /sys/class/tty /sys/bus/usb /sys/devices/usb1/tty/ttyACM0
cp "$1" /lib/udev/rules.d
cd /sys/devices/usb1
echo "$2" > idVendor
touch uevent
ln -s ../../bus/usb subsystem
cd tty/ttyACM0
printf 'MAJOR=166\\nMINOR=0\\nDEVNAME=ttyACM0\\n' > uevent
ln -s ../../../../class/tty subsystem
mknod -m 600 /dev/ttyACM0 c 166 0
SYSTEMD_DEVICE_VERIFY_SYSFS=0 udevadm test "$PWD"
stat -c '%G %a' /dev/ttyACM0
"""


@pytest.fixture
def plug_in(missing):
    if not (shutil.which("udevadm") and os.geteuid() == 0):
        missing("needs root, and udev")
    if subprocess.run(["unshare", "--mount", "true"]).returncode:
        missing("needs the right to make a mount namespace")

    def plug_in(vendor):
        command = ["unshare", "--mount", "sh", "-ec", PLUG_IN, "sh", RULES, vendor]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return set(done.stdout.splitlines())

    return plug_in


@pytest.mark.parametrize(
    ("vendor", "is_adc"),
    [("0683", True), ("2341", True), ("1199", False)],
    ids=["DATAQ", "Arduino", "a modem"],
)
def test_only_an_adc_is_set_aside(plug_in, vendor, is_adc):
    effects = {"dialout 660", "ID_MM_DEVICE_IGNORE=1", "DEVLINKS=/dev/benchside-adc"}
    assert plug_in(vendor) & effects == (effects if is_adc else set())
