import numpy as np
import pytest

from benchside.journal.log import LogOutlet
from benchside.journal.plan import Plan
from benchside.journal.run import Journal, RunInfo
from benchside.journal.space import file_bytes
from benchside.recording.sealing import seal
from benchside.streams import Block, Column, Layout

NOISE = np.random.default_rng(0).integers(256, size=(3, 1500, 701), dtype=np.uint8)


@pytest.mark.parametrize(
    ("column", "values", "segments"),
    [
        (Column("uint8", NOISE.shape[1:]), NOISE, 1),
        (Column("uint8"), NOISE[0].ravel(), 1),
        (Column("uint8", (2, 3)), NOISE[:1, :2, :3], 100),
        (Column("str"), ["a"] * 30_000, 1),
    ],
    ids=["images", "bytes", "tiny segments", "text"],
)
def test_the_room_kept_for_a_file_is_enough(tmp_path, column, values, segments):
    journal = Journal.create(tmp_path / "1", RunInfo(plan=Plan(), started_ns=10**18))
    out = LogOutlet(journal.path("probe"), source=False)
    for _ in range(segments):
        out.open(Layout({"value": column}))
        out.push(Block(value=values))
        out.close()
    assert seal(journal, tmp_path).stat().st_size <= file_bytes([out.log])
