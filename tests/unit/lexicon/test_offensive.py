import pytest

from redherring.lexicon.offensive import is_offensive


@pytest.mark.parametrize(
    "text", ["Damn", "motherfucking", "f**king", "bastards", "white trash", "i will kill you"]
)
def test_profanity_slurs_and_threats_are_offensive(text):
    assert is_offensive(text)


@pytest.mark.parametrize("text", ["classic", "hello", "stable", "skillfully", "to be honest"])
def test_words_that_contain_offensive_strings_are_not(text):
    assert not is_offensive(text)
