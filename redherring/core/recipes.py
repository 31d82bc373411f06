"""What a detector, an attack and a defence must provide. Each is a frozen dataclass of settings."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Coroutine, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from itertools import compress
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

from more_itertools import chunked

from redherring.core import progress
from redherring.core.edits import Edited
from redherring.core.errors import DataError, require, require_count
from redherring.core.limits import MAX_QUERIES_PER_TEXT
from redherring.core.objectives import FALSE_ALARM, FLIP, Objective, QueriedModel, TextStatus
from redherring.core.oracle import Oracle
from redherring.core.types import (
    Classifier,
    Detector,
    Estimator,
    Example,
    State,
    Verdict,
    get_default_window,
)

MODEL_DIRECTORY_KEY = "model_folder"
"""A defence's state names its own model under this key, and `train` then saves a copy."""
HARD_NEGATIVES_KEY = "hard_negatives"
"""A defence's state lists the attacked texts that it was trained on under this key."""
_MIN_REAL_ATTACK_COUNT = 10


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """The settings of one component.

    A subclass that sets the class attribute `algorithm_version` keeps its cached results until that
    number changes. Without it, any change to the subclass's source file discards them.
    """

    name: str

    @property
    def depends_on_seed(self) -> bool:
        """False only if this class itself sets `ignores_seed = True`: a subclass may be random.

        An attack that sets it reads neither `oracle.rng` nor `example.id`. A detector or a defence
        that sets it does not read the seed in `load`. Runs then share its results across seeds.
        """
        return not vars(type(self)).get("ignores_seed", False)

    def fingerprint_sources(self) -> list[str]:
        """Return the checksums of the files that the settings name."""
        return []

    def get_pinned_settings(self) -> dict[str, Any]:
        """Return the settings that a run stores instead of the given ones, such as a commit."""
        return {}

    def get_cache_fields(self) -> Any:
        """Return everything but code that the component's results depend on."""
        return {"settings": asdict(self), "sources": self.fingerprint_sources()}


@dataclass(frozen=True)
class Evidence:
    """The inputs of fitting. They include no evaluation text."""

    classifier: Classifier
    train: Sequence[Example]
    clean: Sequence[str]
    find_real_attacks: Callable[[], list[tuple[str, str]]]
    seed: int
    false_alarms: Sequence[str] = ()
    """Harmless texts that were crafted against an earlier fit."""
    train_classes: Mapping[str, int] = field(default_factory=dict)
    """The names that the labels of `train` index, each with the classifier's class."""
    positives: Sequence[str] = ()
    """The fit texts that have one of `dataset.positive_labels`. No other field holds such rows."""
    train_positives: Sequence[str] = ()
    """The same for the training texts."""
    find_confident_attacks: Callable[[], list[str]] = list
    """Returns attacks on some fit texts that go on until the classifier is confident, if any."""

    def real_attacks(self) -> tuple[list[str], list[str]]:
        """Return clean texts, and the attacked version of each that fools the classifier.

        With `positives`, return equally many clean texts and positives instead.
        """
        if self.positives:
            return self._balance_positives()
        pairs = self.find_real_attacks()
        require(
            len(pairs) >= _MIN_REAL_ATTACK_COUNT,
            f"Only {len(pairs)} real attacks fooled the classifier, from {len(self.clean)} fit "
            f"texts, and fitting needs {_MIN_REAL_ATTACK_COUNT}. Raise n_fit, or fit on a larger "
            "data set with dataset.fit_on.",
            DataError,
        )
        return [clean for clean, _ in pairs], [attacked for _, attacked in pairs]

    def _balance_positives(self) -> tuple[list[str], list[str]]:
        count = min(len(self.clean), len(self.positives))
        require(
            count >= _MIN_REAL_ATTACK_COUNT,
            f"There are {len(self.clean)} harmless and {len(self.positives)} positive fit texts, "
            f"and fitting needs {_MIN_REAL_ATTACK_COUNT} of each. Add rows, or raise n_fit or the "
            "second number of dataset.shares.",
            DataError,
        )
        return list(self.clean[:count]), list(self.positives[:count])


@dataclass(frozen=True, kw_only=True)
class DetectorRecipe(Recipe, ABC):
    is_fitted: ClassVar[bool] = True
    is_white_box: ClassVar[bool] = False
    """Whether it needs the classifier's hidden states or embeddings."""
    is_external: ClassVar[bool] = False
    """Whether it calls the user's code, which is then sent each counted query exactly once."""

    @abstractmethod
    def fit(self, evidence: Evidence) -> State:
        """Return the state fitted on `evidence`. Its top-level scalars are logged with each run."""

    @abstractmethod
    def load(self, state: State, classifier: Classifier, seed: int) -> Detector:
        """Return the detector of `state`. A random one draws from `seed` and the text alone."""

    @property
    def needs_classifier(self) -> bool:
        """Whether `fit` or `load` queries the classifier. If so, `classifier=none` is refused."""
        return True

    def locate_models(self) -> dict[str, Path]:
        """Return the file or directory that `load` reads, for each setting that names one."""
        return {}

    def start_run(self, max_query_count: int) -> None:
        """Prepare for a run of about `max_query_count` queries at most, before its first one."""

    def load_reference(self, state: State, classifier: Classifier, seed: int) -> Detector:
        """As `load`, but without any optimization. `verify` uses this."""
        return self.load(state, classifier, seed)

    def get_window(self, text: str, device: str) -> range:
        """Return the offsets in `text` that may be edited if there is no classifier."""
        return get_default_window(text)

    def load_estimator(self, state: State, classifier: Classifier) -> Estimator | None:
        """Return a cheaper estimate of `load`'s detector for `screening`, if there is one."""
        return None

    def estimate_row_count(self, word_count: int) -> int:
        """Return the classifier rows that a text of `word_count` words costs."""
        return 2

    @property
    def learns_from_real_attacks(self) -> bool:
        """Whether `fit` asks for them. They are most of its cost in the estimate of a run."""
        return self.is_fitted


class Undefended(NamedTuple):
    """A loaded detector, as a defence receives it."""

    recipe: DetectorRecipe
    detect: Detector
    classifier: Classifier
    seed: int

    def compute_verdicts(self, texts: Sequence[str]) -> list[Verdict]:
        """Return the detector's verdict on each of `texts`, with a progress bar."""
        results: list[Verdict] = []
        with progress.show_progress("Detecting fit texts", len(texts)) as bar:
            for batch in chunked(texts, 32):
                results += self.detect(batch)
                bar.update(len(batch))
        return results

    def select_flagged(self, texts: Sequence[str]) -> list[str]:
        """Return those of `texts` that the detector flags."""
        return list(compress(texts, [verdict.flagged for verdict in self.compute_verdicts(texts)]))


@dataclass(frozen=True, kw_only=True)
class Defense(Recipe, ABC):
    only_for: ClassVar[str | None] = None
    """The name of the one detector that it can defend."""
    learns_from_attack: ClassVar[bool] = False
    """Whether `fit` calls `attack`."""
    is_threshold: ClassVar[bool] = False
    """Whether its state is a `threshold` on the score. `defend` then compares all thresholds."""

    @abstractmethod
    def fit(
        self, bare: Undefended, evidence: Evidence, attack: Callable[[int], list[str]]
    ) -> State:
        """Return the state that defends `bare`, fitted on `evidence`.

        `attack(n)` returns the harmless texts that the attack makes of the first n fit texts.
        After round 1, it also returns those that it makes against each earlier round's detector.
        """

    @abstractmethod
    def load(self, state: State, bare: Undefended) -> Detector:
        """Return `bare` with the defence that `state` describes."""

    def replace_detector(self, state: State, recipe: DetectorRecipe) -> DetectorRecipe | None:
        """Return a detector without state that equals `recipe` with this defence, if any does."""
        return None

    def load_estimator(
        self, state: State, recipe: DetectorRecipe, classifier: Classifier
    ) -> Estimator | None:
        """As for a detector. `recipe` is the defended one."""
        return None

    @property
    def learns_from_real_attacks(self) -> bool:
        """As for a detector."""
        return True

    @property
    def needs_classifier(self) -> bool:
        """As for a detector."""
        return True

    @property
    def round_count(self) -> int:
        """How many times `fit` is called. Override it together with `limit_rounds`."""
        return 1

    def limit_rounds(self, round_count: int) -> Self:
        """Return this defence's settings for a run that ends after `round_count` rounds."""
        return self


type Search = Callable[[Example, Oracle], Coroutine[Any, Any, Edited]]


@dataclass(frozen=True)
class AttackContext:
    """What an attack may use besides its one text."""

    get_train_examples: Callable[[], Sequence[Example]]
    get_vocabulary: Callable[[], Sequence[str]]
    """Returns the mask model's words."""
    run_attack: Callable[[Attack], dict[int, Edited]]
    """Returns another attack's results on the same texts, by id."""
    find_fit_successes: Callable[[Attack], list[Edited]]
    """Returns another attack's successes on the first `Attack.fit_text_count` fit texts."""


@dataclass(frozen=True, kw_only=True)
class Attack(Recipe, ABC):
    budget: int | None = None
    """Queries per text, to the objective's `budgeted_model`."""
    source_label: int | str | None = None
    language: str | None = "en"
    """ISO 639 code of the language that the attack supports. Texts in another language are
    untested. None searches every text."""
    objective: ClassVar[Objective]

    def __post_init__(self) -> None:
        if self.budget is not None:
            require_count("attack.budget", self.budget)
            require(
                self.budget <= MAX_QUERIES_PER_TEXT,
                f"attack.budget is {self.budget:,}. The limit is {MAX_QUERIES_PER_TEXT:,}.",
            )

    @property
    def mask_checkpoint(self) -> str | None:
        """The mask model that `Oracle.infill` runs, if the attack may call that."""
        return None

    @property
    def is_guarded(self) -> bool:
        """Whether the search needs the meaning guard."""
        return False

    @property
    def fit_text_count(self) -> int:
        """How many fit texts it searches first, to learn what works against the detector."""
        return 0

    @property
    def retrain_count(self) -> int:
        """How many attacked training texts the classifier is retrained on afterwards."""
        return 0

    @property
    def requires_training_data(self) -> bool:
        return self.retrain_count > 0

    def get_budgets(self) -> dict[QueriedModel, int]:
        limit, model = MAX_QUERIES_PER_TEXT, self.objective.budgeted_model
        return {"classifier": limit, "detector": limit, model: self.budget or limit}

    def should_skip(self, correct: bool, flagged: bool) -> bool:
        """Whether a text needs no search, given if it is labelled `correct`ly and is `flagged`."""
        return self.objective.is_met(TextStatus(correct, flagged))

    def prepare_search(self, context: AttackContext) -> Search:
        """Override this instead of `search` if the attack needs anything from `context`."""
        return self.search

    async def search(self, example: Example, oracle: Oracle) -> Edited:
        """Return the best edit of `example` that the queries to `oracle` find."""
        raise NotImplementedError(f"{type(self).__name__} must define search or prepare_search.")


@dataclass(frozen=True, kw_only=True)
class FalseAlarmAttack(Attack):
    """Makes the detector flag a text that the classifier labels correctly."""

    budget: int | None = 200
    mask_model: str = "google-bert/bert-base-uncased"
    guard: bool = False
    """Search only among texts that pass the meaning guard."""
    objective = FALSE_ALARM

    @property
    def mask_checkpoint(self) -> str | None:
        return self.mask_model

    @property
    def is_guarded(self) -> bool:
        return self.guard


@dataclass(frozen=True, kw_only=True)
class FlipAttack(Attack):
    """A real attack: it makes the classifier wrong, and never queries the detector."""

    n_retrain: int = 0
    """Also fine-tune on this many attacked training texts, and measure accuracy again."""
    objective = FLIP

    def __post_init__(self) -> None:
        super().__post_init__()
        require_count("attack.n_retrain", self.n_retrain, minimum=0)

    @property
    def retrain_count(self) -> int:
        return self.n_retrain
