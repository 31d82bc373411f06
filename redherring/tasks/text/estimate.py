"""Tells the user how long a large run may take, before it starts."""

from collections.abc import Sequence
from statistics import fmean

from redherring.core import progress
from redherring.core.edits import filter_words_in_range, split_on_spaces
from redherring.core.recipes import Attack, DetectorRecipe
from redherring.core.types import Classifier, Example
from redherring.models import capabilities
from redherring.tasks.text.setup import Setup

_PWWS_ROWS_PER_WORD = 6  # measured on film reviews
_CANDIDATES_PER_WORD = 10
_TIMED_TEXT_COUNT = 16
MIN_ANNOUNCED_WORDS = 20_000_000  # through a transformer: about an hour on two cores
MIN_ANNOUNCED_SECONDS = 600  # for a callable, whose speed the word count does not predict


def announce_cost(setup: Setup) -> None:
    """Log an estimate if the attack of `setup` may take long."""
    experiment, classifier = setup.experiment, setup.classifier
    attack, detector = experiment.attack, experiment.detector
    examples = [example for example in setup.draw_evaluation(experiment.n) if not example.is_blank]
    if not (attack and detector and examples and experiment.has_classifier):
        return
    attack_words, fit_words = _count_classified_words(setup, examples, attack, detector)
    is_transformer = capabilities.is_white_box(classifier)
    if is_transformer and attack_words + fit_words < MIN_ANNOUNCED_WORDS:
        return
    timed_examples = examples[:_TIMED_TEXT_COUNT]
    search_classifier = capabilities.convert_precision(classifier, experiment.precision)
    seconds = search_classifier.measure_seconds([example.input for example in timed_examples])
    seconds_per_word = seconds / max(sum(_count_words(e, classifier)[1] for e in timed_examples), 1)
    is_slow = (attack_words + fit_words) * seconds_per_word >= MIN_ANNOUNCED_SECONDS
    has_long_text = any(capabilities.is_truncated(e.input, classifier) for e in examples)
    if not (is_transformer or is_slow or has_long_text):
        return
    mean_length = fmean(_count_words(example, classifier)[1] for example in examples)
    size_setting = "dataset.max_words" if is_transformer else "classifier.window_size"
    progress.log_note(
        f"Estimate, for texts of {mean_length:,.0f} words: up to "
        f"{_format_duration(attack_words * seconds_per_word)} to attack, and about "
        f"{_format_duration(fit_words * seconds_per_word)} to fit and score the detector"
        f"{', plus the time in detector.function' * detector.is_external}. Early successes and "
        f"cached work shorten that, and so does a lower n, n_fit, attack.budget or {size_setting}."
    )


def _count_classified_words(
    setup: Setup, examples: Sequence[Example], attack: Attack, detector: DetectorRecipe
) -> tuple[int, int]:
    """Return the words sent to the classifier by `attack`, and to fit and score `detector`."""
    experiment = setup.experiment

    def count_pwws_words(texts: Sequence[Example], rows_per_word: int) -> int:
        counts = (_count_words(example, setup.classifier) for example in texts)
        return sum(
            read_count * (rows_per_word * count + 2 * detector.estimate_row_count(count))
            for count, read_count in counts
        )

    if attack.objective.queries_detector:
        budget = attack.get_budgets()["detector"]
        attack_words = sum(
            read_count
            * min(budget, _CANDIDATES_PER_WORD * count)
            * detector.estimate_row_count(count)
            for count, read_count in (_count_words(e, setup.classifier) for e in examples)
        )
    else:
        attack_words = count_pwws_words(examples, _PWWS_ROWS_PER_WORD)
    scored = setup.draw_evaluation(experiment.n_score) if attack.objective.is_harmless else []
    defense_learns = experiment.defense and experiment.defense.learns_from_real_attacks
    attacks_fit_texts = detector.learns_from_real_attacks or defense_learns
    fit_examples = setup.corpus.fit[: experiment.n_fit] if attacks_fit_texts else []
    rows_per_word = 0 if setup.attack_log or setup.corpus.has_positives else _PWWS_ROWS_PER_WORD
    return attack_words, count_pwws_words([*fit_examples, *scored], rows_per_word)


def _count_words(example: Example, classifier: Classifier) -> tuple[int, int]:
    """Return the words that may be edited, and the words that `classifier` reads."""
    words = split_on_spaces(example.text)
    editable_count = len(filter_words_in_range(classifier.get_window(example.text), words))
    # A callable gets the whole text, whatever its window.
    return editable_count, editable_count if capabilities.is_white_box(classifier) else len(words)


def _format_duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.0f} seconds"
    return f"{seconds / 3600:.1f} hours" if seconds >= 3600 else f"{seconds / 60:.1f} minutes"
