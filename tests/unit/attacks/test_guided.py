import pytest

from redherring import ConfigError
from redherring.attacks.guided import Guided
from redherring.core.edits import Edit, Edited
from redherring.core.types import Verdict
from tests.support.stubs import run_search, sum_weights

WEIGHTS = {"good": 5, "quite": -1, "rather": -2.5, "oddly": -2, "badly": -4.5, "vaguely": -9}
WORDS = ["quite", "truly", "rather", "oddly", "badly", "vaguely", "just", "also", "even"]


def compute_margin(text):
    return sum_weights(text, WEIGHTS)


def propose_additions(queries):
    return [dict.fromkeys(q.phrases, 0.0) | dict.fromkeys(WORDS, 1.0) for q in queries]


def run_guided(detect, fit_successes=(), **settings):
    """Return the additions and the detector query count. The meaning guard rejects "badly"."""
    text, oracle = run_search(
        Guided(**settings),
        "a good long film",
        WEIGHTS,
        fit_successes=fit_successes,
        detect=lambda texts: list(map(detect, texts)),
        keeps_meaning=lambda texts: ["badly" not in text.text for text in texts],
        propose_additions=propose_additions,
    )
    return sorted(edit.new.strip() for edit in text.edits), oracle.queries["detector"]


def flag_word(word):
    return lambda text: Verdict(word in text, 0.0)


def test_first_query_is_the_admissible_text_with_the_smallest_margin():
    def detect(text):
        return Verdict(compute_margin(text) < 3, 0.0)

    assert run_guided(detect, max_additions=1) == (["rather"], 1)


def test_additions_are_combined_without_detector_scores():
    words, _ = run_guided(lambda text: Verdict(compute_margin(text) < 0.9 and "oddly" in text, 0.0))
    assert words == ["oddly", "rather"]


@pytest.mark.parametrize("word", ["oddly", "just", "thanks in advance", "to be honest,"])
def test_trigger_is_found_whatever_the_margin_and_other_additions_are_pruned(word):
    assert run_guided(flag_word(word), budget=200)[0] == sorted(word.split())


def test_scores_lead_to_a_combination_that_the_margin_does_not_suggest():
    def detect(text):
        score = sum(word in text for word in ("just", "also", "even"))
        return Verdict(score == 3, score)

    assert run_guided(detect, budget=200)[0] == ["also", "even", "just"]


def test_rejected_and_label_flipping_words_are_never_sent():
    for word in ("badly", "vaguely"):
        words, _ = run_guided(flag_word(word))
        assert word not in words


def test_user_phrase_is_tried_first():
    words, query_count = run_guided(flag_word("kindly"), phrases=["kindly"], screened=2)
    assert (words, query_count) == (["kindly"], 1)


def test_successes_on_fit_texts_save_queries():
    successes = [Edited("a plot", (Edit(2, "", "thanks "),))] * 9
    _, uninformed_count = run_guided(flag_word("thanks"), budget=200)
    words, informed_count = run_guided(flag_word("thanks"), successes)
    assert words == ["thanks"]
    assert informed_count < uninformed_count


def test_phrase_that_succeeded_on_a_fit_text_is_proposed_whole():
    success = Edited("a plot", (Edit(2, "", "kind "), Edit(2, "", "of ")))
    assert run_guided(flag_word("kind of"), [success] * 9, max_additions=1)[0] == ["kind", "of"]


@pytest.mark.parametrize("budget", [1, 2, 4, 50])
def test_unsuccessful_search_uses_exactly_its_budget(budget):
    _, query_count = run_guided(lambda _: Verdict(False, 0.0), budget=budget)
    assert query_count == budget


def test_search_without_a_budget_ends():
    assert Guided().budget < run_guided(lambda _: Verdict(False, 0.0), budget=None)[1] < 5000


@pytest.mark.parametrize("phrases", ["thanks", [" "]])
def test_phrases_must_be_a_list_of_words(phrases):
    with pytest.raises(ConfigError, match=r"attack\.phrases"):
        Guided(phrases=phrases)
