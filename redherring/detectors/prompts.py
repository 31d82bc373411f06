"""The prompt that asks a language model about a text, locally or over HTTP."""

from collections.abc import Sequence
from dataclasses import dataclass

from redherring.core.errors import require
from redherring.core.types import PAIR_SEPARATOR

TEXT_PLACEHOLDER = "{text}"


def insert_text(template: str, text: str) -> str:
    """Return `template` with `text`, which is never interpreted. A pair becomes two lines."""
    return template.replace(TEXT_PLACEHOLDER, text.replace(PAIR_SEPARATOR, "\n"))


@dataclass(frozen=True)
class Question:
    """The settings of the same names in conf/detector/llm.yaml and http.yaml."""

    prompt: str
    system: str | None
    positive_answers: Sequence[str]
    negative_answers: Sequence[str]

    def __post_init__(self) -> None:
        require(
            self.prompt.count(TEXT_PLACEHOLDER) == 1,
            f"detector.prompt must hold {TEXT_PLACEHOLDER} exactly once, where the text goes.",
        )
        for name in ("positive_answers", "negative_answers"):
            answers = getattr(self, name)
            require(
                answers and not isinstance(answers, str) and all(map(str.strip, answers)),
                f"detector.{name} must be a list of non-blank strings, not {answers!r}.",
            )

    def build_messages(self, text: str) -> list[dict[str, str]]:
        """Return the chat messages that ask about `text`."""
        system = [{"role": "system", "content": self.system}] if self.system else []
        return [*system, {"role": "user", "content": insert_text(self.prompt, text)}]
