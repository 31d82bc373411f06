"""The three kinds of text run, each as a sequence of stages: train, attack and defend."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from redherring.core.errors import TransientError, require
from redherring.core.recipes import MODEL_DIRECTORY_KEY, Attack
from redherring.core.records import Record, Tables
from redherring.deployment.classifier_sources import read_training_log
from redherring.deployment.fitted_detector import DEFENSE_MODEL_DIRECTORY, FittedDetector
from redherring.deployment.stored_classifier import CLASSIFIER_DIRECTORY
from redherring.metrics.curves import compute_curves
from redherring.metrics.statistics import Measures, Rate, split_intervals
from redherring.metrics.text import compute_metrics, get_round_table_names, select_tested
from redherring.metrics.thresholds import HIGHEST_SCORE_TABLE
from redherring.models.capabilities import get_checkpoint
from redherring.storage.run_result import Run, select_scalars
from redherring.tasks.text.attack_runner import AttackResults
from redherring.tasks.text.estimate import announce_cost
from redherring.tasks.text.evaluator import Evaluator
from redherring.tasks.text.experiment import Experiment
from redherring.tasks.text.fitting import fit_defended_detector, fit_defense, fit_detector
from redherring.tasks.text.real_attacks import (
    HIGH_CONFIDENCE,
    score_adaptive_attacks,
    score_real_attacks,
)
from redherring.tasks.text.replay import replay_baseline
from redherring.tasks.text.setup import Setup, prepare_run
from redherring.tasks.text.timing import measure_milliseconds
from redherring.training.config import add_training_log, copy_model


def run_train(experiment: Experiment, run_directory: Path | None = None) -> Run:
    """Build the classifier and any detector. Fine-tuned models are copied to `run_directory`."""
    setup = prepare_run(experiment)
    labels, predictions = setup.predict_labels(experiment.n_accuracy)
    accuracy = Rate.from_outcomes(a == b for a, b in zip(labels, predictions, strict=True))
    fitted = fit_defended_detector(setup) if experiment.detector else None
    tables = {"real_attacks": score_real_attacks(setup, fitted)} if fitted else {}
    if run_directory:
        _copy_finetuned_models(setup, fitted, run_directory)
    measures: Measures = {"n": len(labels), "classifier_acc": accuracy}
    return _build_run("train", setup, fitted, tables, measures)


def run_attack(experiment: Experiment) -> Run:
    """Attack the detector of `experiment`, with its defence if it has one."""
    attack = experiment.attack
    require(attack, "There is nothing to run with attack=none. Use train.")
    assert attack is not None
    require(not experiment.n_timing, "experiment=benchmark and n_timing need the defend command.")
    setup = prepare_run(experiment)
    announce_cost(setup)
    fitted = fit_defended_detector(setup)
    results = _attack_evaluation_texts(setup, attack, fitted)
    tables, measures = {"examples": results.records}, _get_cost_metrics(results)
    if attack.objective.is_harmless:
        tables["real_attacks"] = score_real_attacks(setup, fitted)
        tables |= replay_baseline(setup, fitted)
    if attack.retrain_count:
        measures |= _measure_retraining(setup, attack, results.records)
    return _build_run("attack", setup, fitted, tables, measures)


def run_defend(experiment: Experiment) -> Run:
    """Attack the undefended detector, replay those texts on the defended one, then attack that."""
    attack = experiment.attack
    require(
        attack and attack.objective.is_harmless,
        "defend measures false alarms, so it needs an attack such as redherring. To see a "
        "defence against an attack on the classifier, run attack with defense=...",
    )
    assert attack is not None
    require(experiment.n_score, "A defence is judged on real attacks too. Set n_score above 0.")
    setup = prepare_run(experiment)
    require(
        experiment.has_classifier or setup.corpus.has_positives,
        "A defence is judged on its catch rate too. Set dataset.positive_labels.",
    )
    announce_cost(setup)
    undefended = fit_detector(setup)
    defended = fit_defense(setup, undefended, experiment.defense)
    baseline, adaptive = (
        _attack_evaluation_texts(setup, attack, d) for d in (undefended, defended)
    )
    tables = {
        "examples": adaptive.records,
        "undefended": baseline.records,
        "replayed": setup.evaluator.rescore_records(baseline.records, defended),
        "real_attacks": score_real_attacks(setup, defended),
        "undefended_real_attacks": score_real_attacks(setup, undefended),
        "confident_attacks": score_real_attacks(setup, defended, HIGH_CONFIDENCE),
        "undefended_confident_attacks": score_real_attacks(setup, undefended, HIGH_CONFIDENCE),
        "adaptive_attacks": score_adaptive_attacks(setup, defended),
        "undefended_adaptive_attacks": score_adaptive_attacks(setup, undefended),
        **_attack_earlier_rounds(setup, attack, defended),
        **_search_highest_scores(setup, attack, defended),
        **replay_baseline(setup, defended),
    }
    measures = _get_cost_metrics(adaptive)
    if experiment.n_timing:
        for prefix, fitted in (("undefended_", undefended), ("", defended)):
            milliseconds = measure_milliseconds(setup, fitted, tables["undefended_real_attacks"])
            measures[f"{prefix}ms_per_text"] = milliseconds
    return _build_run("defend", setup, defended, tables, measures)


def _attack_earlier_rounds(setup: Setup, attack: Attack, defended: FittedDetector) -> Tables:
    tables = {}
    for number, fitted in enumerate(defended.list_rounds()[1:-1], 1):
        adaptive_table, real_attack_table = get_round_table_names(number)
        tables[adaptive_table] = _attack_evaluation_texts(setup, attack, fitted).records
        tables[real_attack_table] = score_real_attacks(setup, fitted)
    return tables


def _search_highest_scores(setup: Setup, attack: Attack, defended: FittedDetector) -> Tables:
    """A search ends at its first flag. One that gets none measures every threshold at once."""
    if not (defended.defense and defended.defense.is_threshold):
        return {}
    unflagging = replace(defended, defense_state={"threshold": None})
    examples = setup.draw_evaluation(setup.experiment.n, attack.source_label)
    title = f"{attack.name} for the highest scores"
    results = setup.runner.run_on_supported_texts(attack, examples, unflagging, title)
    records = setup.evaluator.rescore_records(results.records, defended.without_defense())
    return {HIGHEST_SCORE_TABLE: setup.add_source_ids(records)}


def _attack_evaluation_texts(setup: Setup, attack: Attack, fitted: FittedDetector) -> AttackResults:
    examples = setup.draw_evaluation(setup.experiment.n, attack.source_label)
    title = f"{attack.name} against {(fitted.defense or fitted.recipe).name}"
    if fitted.earlier_states:
        title += f", round {len(fitted.earlier_states) + 1}"
    results = setup.runner.run_on_supported_texts(attack, examples, fitted, title)
    require(
        any(r.is_scored for r in results.records) or not any(r.has_error for r in results.records),
        "A detector query failed for every text, so nothing was measured.",
        TransientError,
    )
    records = setup.evaluator.add_similarity_scores(results.records, attack.objective)
    return replace(results, records=setup.add_source_ids(records))


def _get_cost_metrics(results: AttackResults) -> Measures:
    return {"classifier_rows": results.rows_per_text, "search_seconds": results.seconds}


def _measure_retraining(setup: Setup, attack: Attack, records: Sequence[Record]) -> Measures:
    """Return the accuracy on `records` after further fine-tuning on attacked training texts."""
    experiment, clean = setup.experiment, list(setup.runner.train[: attack.retrain_count])
    title = f"{attack.name} on training texts"
    pairs = zip(clean, setup.runner.run_attack(attack, clean, None, title).records, strict=True)
    examples = clean + [replace(example, text=record.edited.text) for example, record in pairs]
    retrained = experiment.classifier.retrain_model(
        setup.classifier, examples, experiment.get_seed("train"), experiment.device
    )
    rescored = Evaluator(experiment, retrained).rescore_records(records, None)
    before = (record.correct_before for record in rescored if record.is_scored)
    return {
        "retrained_acc_before": Rate.from_outcomes(before),
        "retrained_acc_after": Rate.from_outcomes(r.correct_after for r in select_tested(rescored)),
    }


def _copy_finetuned_models(
    setup: Setup, fitted: FittedDetector | None, run_directory: Path
) -> None:
    if (checkpoint := get_checkpoint(setup.classifier)) and read_training_log(setup.classifier):
        copy_model(checkpoint.model_directory, run_directory / CLASSIFIER_DIRECTORY)
    if fitted and (model_directory := fitted.defense_state.get(MODEL_DIRECTORY_KEY)):
        copy_model(Path(model_directory), run_directory / DEFENSE_MODEL_DIRECTORY)


def _build_run(
    command: str, setup: Setup, fitted: FittedDetector | None, tables: Tables, measures: Measures
) -> Run:
    experiment = setup.experiment
    from_records = compute_metrics(tables, experiment.traffic) if tables else {}
    metrics, intervals = split_intervals(from_records | measures)
    classifier = experiment.classifier.describe_model(setup.classifier, setup.corpus.name)
    run = Run(command, metrics, intervals, tables=tables, curves=compute_curves(tables))
    run.details = {
        "classifier": classifier,
        "trained_on": setup.corpus.name,
        "data": dict(setup.corpus.details),
        "labels": setup.sampler.named_mapping,
        "labels_are_predictions": experiment.has_classifier and not setup.sampler.has_labels,
        "traffic": vars(experiment.traffic),
    }
    if log := read_training_log(setup.classifier):
        add_training_log(run, log)
    if fitted:
        run.detector = fitted.to_json(classifier, experiment.get_seed("fit"))
        run.details["detector"] = select_scalars(fitted.state | fitted.recipe.get_pinned_settings())
        run.details["defense"] = select_scalars(fitted.defense_state)
    return run
