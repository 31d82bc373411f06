"""Compares our PWWS with TextAttack's, text by text. Needs the `textattack` extra."""

from benchmarks.common import SST2_DISTILBERT
from redherring.attacks.pwws import PWWS
from redherring.attacks.textattack import TextAttackRecipe
from redherring.cli.logging_config import silence_libraries
from redherring.data.named import NamedData
from redherring.deployment.classifier_sources import Transformer
from redherring.tasks.text.experiment import Experiment
from redherring.tasks.text.setup import prepare_run

TEXT_COUNT = 100


def main() -> None:
    silence_libraries()
    setup = prepare_run(
        Experiment(dataset=NamedData("sst2"), classifier=Transformer(checkpoint=SST2_DISTILBERT))
    )
    examples = setup.sampler.draw_evaluation(TEXT_COUNT)
    our_records, textattack_records = (
        setup.runner.run_attack(attack, examples, None, attack.name).records
        for attack in (PWWS(), TextAttackRecipe(recipe="pwws"))
    )
    pairs = list(zip(our_records, textattack_records, strict=True))
    mismatches = [(a, b) for a, b in pairs if a.edited.text != b.edited.text]
    for a, b in mismatches:
        print(f"RedHerring ({a.outcome}): {a.edited.text}")
        print(f"TextAttack ({b.outcome}): {b.edited.text}\n")
    print(f"Same outcome: {sum(a.outcome == b.outcome for a, b in pairs)} of {len(pairs)}")
    print(f"Same text: {len(pairs) - len(mismatches)} of {len(pairs)}")


if __name__ == "__main__":
    main()
