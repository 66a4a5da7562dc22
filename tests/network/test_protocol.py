"""docs/protocol.md is enough to write a client."""

import json
import struct

import pytest

from benchside.recording import open_run
from benchside.streams import Column, Status
from tests.network.plain_client import EVENT, Client, Publisher

LAYOUT = {
    "fields": {
        "counts": {"dtype": "int16", "shape": [2], "unit": "e", "axes": ["colour"]},
        "note": {"dtype": "str"},
        "lit": {"dtype": "bool"},
        "time": {"dtype": "int64", "unit": "ns"},
    },
    "constants": {"colour": ["float32", [2], struct.pack("<2f", 450, 650), "nm", [], ""]},
    "attributes": '{"lamp": "xenon"}',
    "signal": "",
    "continuous": True,
}


def test_a_client_with_none_of_our_code_publishes_subscribes_and_marks(machine):
    rig, laptop = machine("rig"), machine("laptop")
    rig.allow(laptop)
    rig.start(rig.network)
    address = json.loads((rig.folder / "runs/.benchside/hub.json").read_bytes())
    private_key = (laptop.folder / "keys/private.key").read_bytes().strip()
    near = Client(address["port"], address["secret"])
    far = Client(rig.port, server_key=rig.keys.public(), private_key=private_key)
    with near.socket, far.socket:
        assert abs(near.offset_ns - far.offset_ns) <= near.round_trip_ns + far.round_trip_ns
        photons, blocks, now_ns = (
            Publisher(far, "photons", LAYOUT),
            near.blocks("photons"),
            far.now_ns(),
        )
        first = {
            "counts": [1, 2, 3, -4],
            "note": ["µ", ""],
            "lit": [True, False],
            "time": [now_ns] * 2,
        }
        photons.push(**first)
        assert next(blocks) == first
        for _ in range(2):  # The second of each is a repeat.
            near.ask("new_run", name="second", metadata={"operator": "kim"}, request=7)
            far.ask("mark", label="go", writer=9, sequence=1, time_ns=now_ns)
        second = {"counts": [5, 6], "note": ["x"], "lit": [True], "time": [now_ns + 1]}
        photons.push(**second)
        assert next(blocks) == second
        photons.write(EVENT, {"event": [now_ns, "warning", "lamp", "It flickers."]})
        photons.close(hours=12)
        with rig.connect() as lab, lab.publish("probe", {"volts": ("float64", (2,))}) as probe:
            probe.push(volts=[0.1, 0.2])
            assert next(far.blocks("probe"))["volts"] == [0.1, 0.2]
            with pytest.raises(RuntimeError, match="'taken'"):
                Publisher(near, "probe", LAYOUT)

    earlier, later = sorted(rig.stop(), key=lambda path: "second" in path.name)
    with open_run(earlier) as run:
        segment = run["photons"][0]
        assert (segment["counts"].tolist(), segment.status) == ([[1, 2], [3, -4]], Status.CONTINUED)
        assert segment.layout.fields["counts"] == Column("int16", (2,), "e", ("colour",))
        assert (list(segment["note"]), list(segment["colour"])) == (["µ", ""], [450, 650])
    with open_run(later) as run:
        segment, marks = run["photons"][-1], run["marks"][0]
        assert (segment["counts"].tolist(), segment.status) == ([[5, 6]], Status.COMPLETE)
        assert segment.attributes == {"lamp": "xenon", "hours": 12}
        assert (list(marks["label"]), list(marks["time"])) == (["go"], [now_ns])
        assert "It flickers." in [event.message for _, event in run.events]
