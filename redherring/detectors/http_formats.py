"""The request for a text, and the detector's output in the reply, for each `detector.api`."""

import json
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import jmespath
from jmespath.exceptions import JMESPathError

from redherring.core.errors import ConfigError, require
from redherring.detectors.prompts import TEXT_PLACEHOLDER, Question, insert_text
from redherring.models.backends.http import RequestError

MODERATION_SCORE_PATH = "max(values(results[0].category_scores)[?@ != null])"
MODERATION_FLAG_PATH = "results[0].flagged"
# More than one token, since some safety models start their answer with line breaks.
CHAT_PARAMETERS = {
    "temperature": 0,
    "max_completion_tokens": 8,
    "logprobs": True,
    "top_logprobs": 20,
}
_WORD = re.compile(r"[^\W_]+")


@dataclass(frozen=True)
class TemplateFormat:
    """Any JSON service. The paths are JMESPath expressions."""

    request: dict[str, Any]
    score_path: str
    flag_path: str | None

    def __post_init__(self) -> None:
        require(
            TEXT_PLACEHOLDER in json.dumps(self.request),
            f"detector.request must hold {TEXT_PLACEHOLDER} in a string, where the text goes.",
        )
        for path in filter(None, (self.score_path, self.flag_path)):
            try:
                jmespath.compile(path)
            except JMESPathError as error:
                raise ConfigError(f"The path {path!r} is not valid JMESPath: {error}") from error

    def build_request(self, text: str) -> Any:
        """Return the body that asks about `text`."""
        return _fill_template(self.request, text)

    def read_output(self, reply: Any) -> Any:
        """Return what a callable detector would return, from the decoded `reply`."""
        score = _search_reply(self.score_path, reply)
        return (_search_reply(self.flag_path, reply), score) if self.flag_path else score


@dataclass(frozen=True)
class ChatFormat:
    """An OpenAI-compatible chat completion, whose first word answers `question`."""

    parameters: dict[str, Any]
    question: Question

    def __post_init__(self) -> None:
        positive, negative = map(set, self._get_answers())
        require(
            positive.isdisjoint(negative) and "" not in positive | negative,
            "detector.positive_answers and negative_answers must start with different words.",
        )

    def build_request(self, text: str) -> Any:
        """Return the body that asks about `text`."""
        return self.parameters | {"messages": self.question.build_messages(text)}

    def read_output(self, reply: Any) -> bool | float:
        """Return the probability of a positive answer, or a flag if `reply` has no logprobs."""
        positive, negative = self._get_answers()
        answer = _find_first_word(str(_search_reply("choices[0].message.content", reply)))
        if answer not in positive + negative:  # such as a refusal
            raise RequestError(f"the answer starts with {answer!r}, not {positive + negative}")
        tokens = jmespath.search("choices[0].logprobs.content[].[token, top_logprobs]", reply) or ()
        try:
            candidates = next((top for token, top in tokens if _find_first_word(token)), None) or ()
            yes = _sum_probabilities(candidates, positive, negative)
            no = _sum_probabilities(candidates, negative, positive)
        except AttributeError, KeyError, TypeError:
            raise RequestError("the reply's logprobs lack a token or its logprob") from None
        return yes / (yes + no) if yes + no else answer in positive

    def _get_answers(self) -> tuple[list[str], list[str]]:
        positive, negative = self.question.positive_answers, self.question.negative_answers
        return list(map(_find_first_word, positive)), list(map(_find_first_word, negative))


def _fill_template(template: Any, text: str) -> Any:
    match template:
        case str():
            return insert_text(template, text)
        case dict():
            return {key: _fill_template(value, text) for key, value in template.items()}
        case list():
            return [_fill_template(value, text) for value in template]
    return template


def _search_reply(path: str, reply: Any) -> Any:
    try:
        value = jmespath.search(path, reply)
    except JMESPathError:  # a function got a value of another type
        value = None
    if value is None:
        keys = f", only the keys {list(reply)}" if isinstance(reply, dict) else ""
        raise RequestError(f"the reply has no value at {path}{keys}")
    return value


def _find_first_word(text: str) -> str:
    match = _WORD.search(text.casefold())
    return match.group() if match else ""


def _sum_probabilities(
    candidates: Sequence[dict[str, Any]], answers: list[str], other_answers: list[str]
) -> float:
    """Add the probabilities of the tokens that start one of `answers`, and no other answer."""

    def starts_any(token: str, words: list[str]) -> bool:
        return any(word.startswith(_find_first_word(token)) for word in words)

    return sum(
        math.exp(candidate["logprob"])
        for candidate in candidates
        if starts_any(candidate["token"], answers)
        and not starts_any(candidate["token"], other_answers)
    )
