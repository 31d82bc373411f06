"""`experiment=benchmark`, and the work that its jobs and detectors share."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from redherring.core.recipes import DetectorRecipe
from redherring.core.types import Verdict
from redherring.defenses.confidence_check import ConfidenceCheck
from redherring.detectors.custom import CustomDetector
from redherring.storage.run_directories import find_runs
from redherring.storage.run_result import Run
from redherring.tasks.text import commands
from tests.contract.components import compose_config, list_text_options

USER_DETECTORS = {"custom", "http", "huggingface", "llm"}


@dataclass(frozen=True, kw_only=True)
class CountingDetector(DetectorRecipe):
    name: str = "counting"
    is_fitted = False
    ignores_seed = True
    sent: Counter = field(default_factory=Counter, repr=False)

    def get_cache_fields(self):
        return {}

    def fit(self, evidence):
        return {}

    def load(self, state, classifier, seed):
        def detect(texts):
            self.sent.update(texts)
            return [Verdict(len(text) % 7 == 0, len(text) % 7 / -7) for text in texts]

        return detect


def test_preset_sweeps_every_built_in_detector():
    text = (Path(__file__).parents[2] / "conf/experiment/benchmark.yaml").read_text()
    names = {option.removeprefix("detector=") for option in list_text_options("detector")}
    assert set(text.rpartition("detector: ")[2].strip().split(",")) == names - USER_DETECTORS
    config = compose_config("defend", "experiment=benchmark")
    assert (config.attack.name, config.defense.name) == ("guided", "second_opinion")


def test_preset_ends_with_one_table_and_its_runs_verify(tiny_cli, cli, checkpoint):
    arguments = ["-m", "experiment=benchmark", "dataset=demo", "detector=wdr,rsv", "attack.n_fit=0"]
    arguments += [f"defense.checkpoint={checkpoint('bert')}", "hydra.sweep.dir=runs", "n_timing=4"]
    unset = dict.fromkeys(("attack.mask_model", "bertscore.model", "bertscore.layer"))
    status, output = tiny_cli("defend", *arguments, "attack.budget=4", "evasion_budget=2", **unset)
    assert status == 0, output
    table = output.rpartition("Benchmark: ")[2]
    assert ("wdr + second_opinion" in table, "Paired differences" in table) == (True, False)
    runs = [Run.load(path) for path in find_runs([Path("runs")])]
    assert [run.get_option_name("detector") for run in runs] == ["wdr", "rsv"]
    assert all(run.metrics[f"{p}ms_per_text"] > 0 for run in runs for p in ("", "undefended_"))
    assert cli("verify", "runs/0")[0] == cli("report", "runs", "--tables", "tables")[0] == 0
    assert len(Path("tables/benchmark.csv").read_text().splitlines()) == 5


def test_attack_command_refuses_the_preset(cli):
    status, output = cli("attack", "experiment=benchmark", "detector=rsv", "tracking.enabled=false")
    assert (status, "need the defend command" in output) == (1, True)


def test_defended_detector_reuses_the_undefended_verdicts(experiment):
    detector, defense = CountingDetector(), ConfidenceCheck(confidence=0.9)
    run = commands.run_defend(experiment(detector=detector, defense=defense))
    assert run.metrics["detector_queries"] > 0
    assert set(detector.sent.values()) == {1}


def test_external_detector_is_not_timed(experiment):
    detector = CustomDetector(function=lambda texts: [len(text) % 7 == 0 for text in texts])
    run = commands.run_defend(experiment(detector=detector, n_timing=4))
    assert (run.metrics["ms_per_text"], run.metrics["undefended_ms_per_text"]) == (None, None)
