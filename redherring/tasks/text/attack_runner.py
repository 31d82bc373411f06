"""Runs an attack on examples. Each text's result is cached as soon as its search ends."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass, replace
from functools import partial
from statistics import fmean
from typing import Any, TypedDict

from redherring.core.edits import Edit, Edited
from redherring.core.errors import ConfigError
from redherring.core.failed_queries import QueryError, detect_with_failures
from redherring.core.objectives import Objective
from redherring.core.oracle import Oracle, OracleBackends
from redherring.core.recipes import Attack, AttackContext, Search
from redherring.core.records import Record, UntestedReason
from redherring.core.scheduler import run_batched
from redherring.core.types import Detector, Example
from redherring.deployment.fitted_detector import FittedDetector
from redherring.lexicon.language import select_other_languages
from redherring.models import batching, capabilities, hardware, hub
from redherring.models.masked_lm import MaskModel, load_mask_model
from redherring.models.masking import count_estimated_rows
from redherring.storage.keys import build_key
from redherring.storage.partial_results import map_cached_with_failures
from redherring.tasks.text.evaluator import Evaluator
from redherring.tasks.text.mixed_precision import ConfirmedClassifier, confirm_verdicts
from redherring.tasks.text.screening import add_screening

# Raise this when a change to the oracle, the edits or the scores changes what searches find.
_ALGORITHM_VERSION = 1


@dataclass(frozen=True)
class AttackResults:
    records: list[Record]
    rows_per_text: float | None
    seconds: float


class _SearchResult(TypedDict):
    """A cache entry. Texts share batches, so only the sums of the costs are meaningful."""

    edits: list[tuple[int, str, str]]
    classifier_queries: int
    detector_queries: int
    ran_out: bool
    row_count: int
    seconds: float


class AttackRunner:
    def __init__(
        self,
        evaluator: Evaluator,
        precision: str,
        train: Sequence[Example] = (),
        fit: Sequence[Example] = (),
    ) -> None:
        """Searches run in `precision`. `train` and `fit` are for attacks that learn from them."""
        self.evaluator, self.precision, self.train, self.fit = evaluator, precision, train, fit
        self._experiment, self._exact = evaluator.experiment, evaluator.classifier
        self._fast = capabilities.convert_precision(self._exact, precision)

    def run_attack(
        self, attack: Attack, examples: Sequence[Example], fitted: FittedDetector | None, title: str
    ) -> AttackResults:
        """Return one record for each of `examples`, scored by `fitted`. `title` labels the bar."""
        target = fitted if attack.objective.queries_detector else None
        results, failed_ids = self._search_examples(attack, examples, target, title)
        records = self.evaluator.build_records(
            examples, _restore_edits(examples, results), attack.objective, fitted, failed_ids
        )
        has_rows = results and self._experiment.has_classifier
        return AttackResults(
            [_add_query_counts(r, results[r.id]) if r.id in results else r for r in records],
            fmean(result["row_count"] for result in results.values()) if has_rows else None,
            sum(result["seconds"] for result in results.values()),
        )

    def run_on_supported_texts(
        self, attack: Attack, examples: Sequence[Example], fitted: FittedDetector, title: str
    ) -> AttackResults:
        """As `run_attack`, but mark the texts that `attack` could not test as untested."""
        unsupported = select_other_languages(examples, attack.language)
        records = {
            record.id: replace(record, untested_reason=UntestedReason.LANGUAGE)
            for record in self.evaluator.build_records(unsupported, {}, attack.objective, fitted)
        }
        results = self.run_attack(
            attack, [e for e in examples if e.id not in records], fitted, title
        )
        for record in results.records:
            # A text whose budget was too low for any edit keeps the outcome out_of_budget.
            is_untested = record.is_eligible and not (record.has_tested_edit or record.ran_out)
            reason = UntestedReason.NO_CANDIDATE if is_untested else None
            records[record.id] = replace(record, untested_reason=reason)
        return replace(results, records=[records[example.id] for example in examples])

    def build_cache_key(self, attack: Attack, fitted: FittedDetector | None) -> str:
        """Return the key under which the results of `attack` against `fitted` are cached."""
        experiment, checkpoint = self._experiment, attack.mask_checkpoint
        device = hardware.choose_device(experiment.device)
        mask_directory = hub.locate_model(checkpoint, "attack.mask_model") if checkpoint else None
        key = build_key(
            version=_ALGORITHM_VERSION,
            attack=attack,
            detector=fitted,
            classifier=self._exact.fingerprint,
            screening=experiment.screening,
            seed=experiment.get_seed("attack") if attack.depends_on_seed else None,
            detector_seed=experiment.get_seed("fit") if fitted and fitted.depends_on_seed else None,
            dtype=str(hardware.choose_dtype(self.precision, device, fits_fp16=True)),
            mask_model=mask_directory and hub.fingerprint_model(mask_directory),
            guard=attack.is_guarded and experiment.guard,
            train=attack.requires_training_data and self.train,
        )
        return build_key(attack=key, fit=self.fit) if attack.fit_text_count else key

    def create_backends(self, attack: Attack, fitted: FittedDetector | None) -> OracleBackends:
        """Return the batch functions behind the oracles of `attack` against `fitted`."""
        detect = self._load_detector(fitted, attack.objective) if fitted else _refuse_query
        classifier, guard = ConfirmedClassifier(self._fast, self._exact), self._experiment.guard
        mask_model = self._load_mask_model(attack) if attack.mask_checkpoint else None

        def bind_precision(function: Any) -> Any:
            return partial(function, precision=self.precision) if function else _refuse_query

        backends = OracleBackends(
            classify=classifier.classify_texts,
            classify_variants=classifier.classify_groups,
            get_window=self._exact.get_window,
            detect=partial(detect_with_failures, detect),
            infill=bind_precision(mask_model),
            keeps_meaning=bind_precision(guard and guard.check_edits),
            propose_additions=bind_precision(guard and guard.propose_additions),
            has_classifier=self._experiment.has_classifier,
        )
        if not self._experiment.screening:
            return backends
        estimator = fitted.load_estimator(self._fast) if fitted else None
        return add_screening(backends, self._fast, estimator, detect, attack.objective)

    def _load_detector(self, fitted: FittedDetector, objective: Objective) -> Detector:
        seed = self._experiment.get_seed("fit") + 1  # a random detector is evaluated on other draws
        load = partial(self.evaluator.loader.load_detector, fitted, seed=seed)
        exact = load(self._exact)
        if self._fast is self._exact or fitted.recipe.is_external:
            return exact
        fast = load(self._fast)
        return lambda texts: confirm_verdicts(texts, fast(texts), exact, objective)

    def _search_examples(
        self, attack: Attack, examples: Sequence[Example], fitted: FittedDetector | None, title: str
    ) -> tuple[dict[int, _SearchResult], set[int]]:
        """Return the result of each search by id, and the ids of the texts with a failed query."""
        examples = [example for example in examples if not example.is_blank]
        before = self.evaluator.predict_texts([example.input for example in examples], fitted)
        pending = [
            e
            for e in examples
            if (prediction := before.get(e.input))
            and not attack.should_skip(prediction.agrees_with(e.label), prediction.flagged)
        ]
        context = AttackContext(
            get_train_examples=lambda: self.train,
            get_vocabulary=lambda: self._load_mask_model(attack).vocabulary,
            run_attack=lambda other: _restore_edits(
                pending, self._search_examples(other, pending, fitted, other.name)[0]
            ),
            find_fit_successes=partial(self._find_fit_successes, fitted),
        )
        search = partial(self._run_searches, attack, context, fitted)
        key = self.build_cache_key(attack, fitted)
        # An id is an index in one data set, so equal ids let data sets share a text's result.
        items = pending if attack.depends_on_seed else [replace(e, id=0) for e in pending]
        results = map_cached_with_failures("attacks", key, items, search, title)
        by_id = {example.id: result for example, result in zip(pending, results, strict=True)}
        failed_ids = {e.id for e in examples if e.input not in before or by_id.get(e.id, 0) is None}
        return {index: result for index, result in by_id.items() if result}, failed_ids

    def _find_fit_successes(self, fitted: FittedDetector | None, attack: Attack) -> list[Edited]:
        records = self.run_attack(attack, self.fit, fitted, f"{attack.name} on fit texts").records
        return [r.edited for r in records if r.edited.edits and r.is_success]

    def _run_searches(
        self,
        attack: Attack,
        context: AttackContext,
        fitted: FittedDetector | None,
        examples: list[Example],
    ) -> Iterator[tuple[Example, _SearchResult | None]]:
        search, backends = attack.prepare_search(context), self.create_backends(attack, fitted)
        rows_per_query = _estimate_query_rows(backends, fitted, examples)
        pending_count = len(examples)

        def should_prefetch() -> bool:
            return batching.is_underfilled(self._exact.device, pending_count, rows_per_query)

        # The user's code gets only the queries that are counted.
        if capabilities.is_white_box(self._exact) and not (fitted and fitted.recipe.is_external):
            backends = replace(backends, should_prefetch=should_prefetch)
        seed, budgets = self._experiment.get_seed("attack"), attack.get_budgets()
        oracles = (Oracle(example, backends, budgets, seed) for example in examples)
        jobs = (
            ((e, o), _catch_failure(search, e, o)) for e, o in zip(examples, oracles, strict=True)
        )
        width = self._experiment.choose_width(rows_per_query)
        row_count, start_time = self._count_rows(), time.perf_counter()
        for (example, oracle), text in run_batched(jobs, width):
            pending_count -= 1
            if text is None:
                yield example, None
                continue
            result = _SearchResult(
                edits=[astuple(edit) for edit in text.edits],
                classifier_queries=oracle.queries["classifier"],
                detector_queries=oracle.queries["detector"],
                ran_out=oracle.ran_out,
                row_count=self._count_rows() - row_count,
                seconds=time.perf_counter() - start_time,
            )
            row_count, start_time = row_count + result["row_count"], start_time + result["seconds"]
            yield example, result

    def _count_rows(self) -> int:
        return sum(classifier.computed_row_count for classifier in {self._exact, self._fast})

    def _load_mask_model(self, attack: Attack) -> MaskModel:
        assert attack.mask_checkpoint is not None
        return load_mask_model(attack.mask_checkpoint, "attack.mask_model", self._experiment.device)


def _estimate_query_rows(
    backends: OracleBackends, fitted: FittedDetector | None, examples: list[Example]
) -> int:
    """Return about how many rows of the classifier one query to `fitted` costs."""
    if fitted is None:
        return 1
    word_count = round(fmean(len(example.text.split()) for example in examples))
    if backends.screen:
        return count_estimated_rows(word_count)
    return fitted.recipe.estimate_row_count(word_count)


async def _catch_failure(search: Search, example: Example, oracle: Oracle) -> Edited | None:
    try:
        return await search(example, oracle)
    except QueryError:
        return None


def _restore_edits(
    examples: Sequence[Example], results: Mapping[int, _SearchResult]
) -> dict[int, Edited]:
    return {
        e.id: Edited(e.text, tuple(Edit(*edit) for edit in results[e.id]["edits"]))
        for e in examples
        if e.id in results
    }


def _add_query_counts(record: Record, result: _SearchResult) -> Record:
    return replace(
        record,
        classifier_queries=result["classifier_queries"],
        detector_queries=result["detector_queries"],
        ran_out=result["ran_out"],
    )


def _refuse_query(_items: Sequence[Any]) -> list[Any]:
    raise ConfigError(
        "The attack queried a model that this run does not give it. An attack on the classifier "
        "has no detector or mask model, and guard=null removes the meaning guard."
    )
