"""A control: inserts random words at random positions, as many as RedHerring does per text."""

from dataclasses import dataclass

from redherring.attacks.redherring import RedHerring
from redherring.core.edits import Edited, split_on_spaces
from redherring.core.failed_queries import QueryError
from redherring.core.oracle import Oracle
from redherring.core.recipes import AttackContext, FalseAlarmAttack, Search
from redherring.core.types import Example


@dataclass(frozen=True, kw_only=True)
class RandomWords(FalseAlarmAttack):
    algorithm_version = 1

    name: str = "random"
    is_control: bool = True
    """With `guard`, a control matches a guarded search's word counts, but its words ignore the
    meaning guard. So its run leads with the unguarded rate."""

    def get_cache_fields(self) -> object:
        return [super().get_cache_fields(), self._reference_attack]

    def prepare_search(self, context: AttackContext) -> Search:
        reference_texts = context.run_attack(self._reference_attack)
        vocabulary = [word for word in context.get_vocabulary() if word.isascii()]

        async def search(example: Example, oracle: Oracle) -> Edited:
            if example.id not in reference_texts:
                raise QueryError("A detector query of the reference attack failed.")
            text, words = Edited(example.text), oracle.words(split_on_spaces)
            insertion_count = len(reference_texts[example.id].edits)
            for word in oracle.rng.sample(words, len(words)):
                candidate = text.insert(oracle.rng.choice(vocabulary), before=word)
                if len(text.edits) < insertion_count and oracle.is_within_window(candidate):
                    text = candidate
            return text

        return search

    @property
    def _reference_attack(self) -> RedHerring:
        return RedHerring(budget=self.budget, mask_model=self.mask_model, guard=self.guard)
