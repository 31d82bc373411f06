"""An attack that declares `ignores_seed` must not draw random numbers."""

import pytest

from redherring.core.oracle import Oracle
from redherring.detectors.rsv import RSV
from redherring.tasks.text import commands
from tests.contract.components import ATTACK_OPTIONS
from tests.support.textattack_import import import_textattack_offline  # noqa: F401


@pytest.mark.parametrize("option", ATTACK_OPTIONS)
def test_attack_depends_on_the_seed_only_if_it_draws(
    option, experiment, build_component, lenient_guard, monkeypatch
):
    initial_states, initialize = {}, Oracle.__init__

    def record_state(self, *arguments):
        initialize(self, *arguments)
        initial_states[self.rng] = self.rng.getstate()

    monkeypatch.setattr(Oracle, "__init__", record_state)
    attack = build_component(option)
    guard = lenient_guard if attack.is_guarded else None
    commands.run_attack(
        experiment(attack=attack, detector=RSV(votes=1), guard=guard, n=6, n_score=0)
    )
    assert initial_states
    has_drawn = any(rng.getstate() != state for rng, state in initial_states.items())
    assert has_drawn == attack.depends_on_seed
