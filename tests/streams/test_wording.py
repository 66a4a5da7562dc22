from benchside.streams.wording import counted, joined, listed


def test_a_noun_agrees_with_its_count():
    assert [counted(n, "spike") for n in (0, 1, 2000)] == ["0 spikes", "1 spike", "2,000 spikes"]
    assert [counted(n, "spectrum", "spectra") for n in (1, 2)] == ["1 spectrum", "2 spectra"]


def test_a_long_list_says_how_many_it_leaves_out():
    assert listed(["a", "b"], 2) == "a, b"
    assert listed(["a", "b", "c", "d"], 2) == "a, b and 2 more"


def test_empty_parts_leave_no_separator():
    assert joined(": ", "", "eye", "", "lost") == "eye: lost"
