"""A local language model as a detector: the score is the probability of a positive answer."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from redherring.core.errors import require
from redherring.detectors.checkpoint import CheckpointDetector
from redherring.detectors.prompts import Question
from redherring.models import hub, snapshots
from redherring.models.answer_scorer import AnswerScorer, load_decoder
from redherring.models.prompt_encoder import PromptEncoder
from redherring.models.tokens import get_token_limit
from redherring.storage.checksums import fingerprint


@dataclass(frozen=True, kw_only=True)
class LLMDetector(CheckpointDetector):
    algorithm_version = 1
    ignores_seed = True

    name: str = "llm"
    prompt: str
    """Holds {text} once."""
    system: str | None = None
    chat: bool = True
    """Whether the prompt goes through the model's chat template."""
    positive_answers: Sequence[str] = ("Yes", "yes")
    negative_answers: Sequence[str] = ("No", "no")

    def __post_init__(self) -> None:
        super().__post_init__()
        question = self._question  # which validates its settings
        require(self.chat or not question.system, "detector.system needs detector.chat=true.")

    def fingerprint_sources(self) -> list[str]:
        return [*super().fingerprint_sources(), fingerprint(self._render_prompt(""))]

    def load_scorer(self, device: str) -> AnswerScorer:
        model = load_decoder(self.model_directory, device)
        limit = get_token_limit(self._tokenizer, model)
        limit = min(limit, self.max_length or limit)
        # A chat template writes its own start token.
        encoder = PromptEncoder(self._tokenizer, self._render_prompt, not self.chat, limit)
        positive_ids, negative_ids = (
            sorted(set(map(encoder.find_answer_token, answers)))
            for answers in (self.positive_answers, self.negative_answers)
        )
        require(
            set(positive_ids).isdisjoint(negative_ids),
            "detector.positive_answers and negative_answers must start with different tokens.",
        )
        return AnswerScorer(model, encoder, positive_ids, negative_ids)

    def _render_prompt(self, text: str) -> str:
        messages = self._question.build_messages(text)
        if not self.chat:
            return messages[-1]["content"]
        return self._tokenizer.apply_chat_template(
            messages, add_generation_prompt=True, tokenize=False
        )

    @cached_property
    def _question(self) -> Question:
        return Question(self.prompt, self.system, self.positive_answers, self.negative_answers)

    @cached_property
    def _tokenizer(self) -> Any:
        tokenizer = hub.load_tokenizer(self.model_directory)
        if self.chat and not tokenizer.chat_template:
            snapshots.download_chat_template(self.checkpoint, self.model_directory)
            tokenizer = hub.load_tokenizer(self.model_directory)
        require(
            tokenizer.chat_template or not self.chat,
            f"detector.checkpoint={self.checkpoint} has no chat template. Set detector.chat=false "
            "to use the prompt as it is.",
        )
        return tokenizer
