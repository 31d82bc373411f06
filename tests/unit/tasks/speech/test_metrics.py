from redherring.tasks.speech.metrics import compute_word_error_rate


def test_word_error_rate_ignores_case_and_punctuation():
    assert compute_word_error_rate(["Well, it's here.", "so"], ["WELL IT'S HERE", ""]) == 0.25


def test_word_error_rate_is_undefined_without_reference_words():
    assert compute_word_error_rate(["", "..."], ["HI", ""]) is None
