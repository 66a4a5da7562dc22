import hashlib

import numpy as np
import pytest

from benchside.drivers.skalar.driver import Skalar
from benchside.drivers.skalar.settings import SkalarSettings
from benchside.streams import MemoryOutlet


def table(times, header="time,left,right,trigger"):
    rows = (f"{time},{n % 7 / 4},{-(n % 5) / 4},{n % 2}\n" for n, time in enumerate(times))
    return f"{header}\n{''.join(rows)}"


@pytest.fixture
def read(tmp_path):
    def read(*texts, **settings):
        paths = [tmp_path / f"{number}.csv" for number in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_bytes(text.encode())
        out = MemoryOutlet()
        Skalar(SkalarSettings(**settings)).read(paths, out)
        return out

    return read


def test_the_usual_columns_need_no_settings(read):
    text = table(np.arange(1, 41) / 200)
    out = read(text)
    (segment,) = out.segments
    assert not out.events
    assert segment["time"].tolist() == list(range(5_000_000, 200_000_001, 5_000_000))
    assert segment["left"][:3].tolist() == [0, 0.25, 0.5]
    assert {name: column.unit for name, column in segment.layout.fields.items()} == {
        "left": "deg", "right": "deg", "trigger": "", "time": "ns"
    }  # fmt: skip
    assert segment.layout.attributes["rate_hz"] == 200
    assert segment.layout.attributes["sha256"] == hashlib.sha256(text.encode()).hexdigest()


@pytest.mark.parametrize(
    ("header", "settings"),
    [
        ("Time (ms),Left [V],Right [V],Trigger", {}),
        ("time_ms,left_volts,right_volts,trigger", {}),
        ("t,LH,RH,TTL", {"time_unit": "ms", "unit": "V", "headings": {
            "time": "t", "left": "lh", "right": "RH", "trigger": "TTL"}}),
        ("sample,left,right,trigger", {"rate_hz": 250, "unit": "V"}),
    ],
)  # fmt: skip
def test_other_names_units_and_rates(read, header, settings):
    (segment,) = read(table(range(0, 160, 4), header), **settings).segments
    assert segment["time"][:2].tolist() == [0, 4_000_000]
    assert segment["trigger"][:2].tolist() == [0, 1]
    assert (segment.layout.attributes["rate_hz"], segment.layout.fields["right"].unit) == (250, "V")


def test_scale_turns_positions_round_and_leaves_the_trigger(read):
    (segment,) = read(table(np.arange(40) / 200), scale=-2).segments
    assert (segment["left"][1], segment["trigger"][1]) == (-0.5, 1)


def test_missing_rows_become_nan_and_a_long_pause_an_outage(read):
    first, second = read(table(np.r_[0:50, 53:100, 2000:2100] / 200)).segments
    assert np.flatnonzero(np.isnan(first["left"])).tolist() == [50, 51, 52]
    assert set(np.diff(first["time"])) == {5_000_000}
    assert (first.status, second.status, second["time"][0]) == ("outage", "complete", 10**10)


@pytest.mark.parametrize(
    ("times", "rate_hz"),
    [
        ((np.arange(3000) / 300).round(3), 300),
        (np.ceil(np.arange(3000) / 200 / 0.016) * 0.016, 200),
        (np.arange(3000) / 200 + 0.004 * (np.arange(3000) == 77), 200),
        (1.7e9 + np.arange(3000) / 500, 500),
    ],
    ids=["rounded", "stamped in bursts", "one stamped late", "since 1970"],
)
def test_untidy_times_give_the_rate_and_invent_no_rows(read, times, rate_hz):
    (segment,) = read(table(times)).segments
    assert (segment.rows, segment.layout.attributes["rate_hz"]) == (3000, rate_hz)


@pytest.mark.parametrize("tick_s", [0.01, 0.016])
def test_times_too_coarse_for_the_rate_are_spread_out(read, tick_s):
    true_s = np.r_[0:2000, 2100:4000] / 200
    (segment,) = read(table(np.ceil(true_s / tick_s) * tick_s)).segments
    time_s = segment["time"][np.isfinite(segment["left"])] / 1e9
    assert time_s == pytest.approx(true_s, abs=tick_s)
    assert np.delete(np.diff(time_s), 1999) == pytest.approx(0.005, rel=0.02)


def test_times_never_go_back_across_files(read):
    first, second = read(table(np.arange(-20, 20) / 200), table(np.arange(40) / 200)).segments
    assert 0 <= first["time"][0] < first["time"][-1] < second["time"][0]
    assert second["time"][0] == second.layout.attributes["time_shift_s"] * 10**9


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("time,left,right\n", "no samples"),
        (table([0, 0.005], "time,left,R,trigger"), 'headings = {right = "..."}'),
        (table([0, 0.005], "n,left,right,trigger"), "give `rate_hz`"),
        (table([0, 5, 10]), 'set time_unit = "ms"'),
        (table([0, 0.005, 0.01, 0]), "line 5: the time goes back from 0.01 to 0"),
        (table([0, "", 0.01]), "line 3: the time is missing"),
        (table([1.7e18, 1.8e18]), "cannot be in s"),
    ],
)
def test_a_bad_file_is_refused_and_the_next_is_read(read, text, cause):
    out = read(text, table(np.arange(40) / 200))
    (event,) = out.events
    assert (event.kind, len(out.segments)) == ("refused", 1)
    assert event.message.startswith("0.csv")
    assert cause in event.message


def test_the_real_recording_is_read_as_it_is(shared_data):
    path, out = shared_data / "eye/omlab/binocular_steps.csv", MemoryOutlet()
    Skalar(SkalarSettings()).read([path], out)
    (segment,) = out.segments
    truth = np.loadtxt(path, np.float32, delimiter=",", skiprows=1, usecols=(1, 2, 3))
    np.testing.assert_array_equal([segment[n] for n in ("left", "right", "target")], truth.T)
    assert (segment["time"][500], segment.layout.attributes["rate_hz"]) == (1_002_000_000, 500)
    assert not out.events
