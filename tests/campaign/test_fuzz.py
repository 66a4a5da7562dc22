from campaign import fuzz
from campaign.parsers import Parser


def test_damaged_input_gives_a_result_or_a_message(tmp_path):
    outcome = fuzz.run(tmp_path, 150, 0)
    assert not outcome.violations
    assert outcome.figures["Damaged inputs"].startswith("1,650")


def test_any_other_error_counts_as_a_fault(tmp_path):
    parser = Parser("count.txt", lambda path: int(path.read_bytes()), [b"12"])
    assert not fuzz.fault(parser, tmp_path, b"12")
    assert "ValueError" in fuzz.fault(parser, tmp_path, fuzz.damaged(b"12", [(1, 0, b",")]))
