from benchside.recording.names import plain_name


def test_a_name_keeps_every_word_and_nothing_that_a_path_would_heed():
    assert plain_name("../patient 1: slide_1") == "patient-1-slide-1"
