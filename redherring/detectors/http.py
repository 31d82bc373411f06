"""The user's HTTP endpoint as a detector."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from redherring.core import progress
from redherring.core.errors import TransientError, require, require_choice, require_count
from redherring.core.failed_queries import QueryError
from redherring.core.import_utils import require_version
from redherring.core.recipes import DetectorRecipe, Evidence
from redherring.core.types import Classifier, Detector, State, Verdict
from redherring.detectors import http_formats
from redherring.detectors.http_formats import ChatFormat, TemplateFormat
from redherring.detectors.http_session import HttpSession
from redherring.detectors.outputs import LabelSetting, OutputParser
from redherring.detectors.prompts import TEXT_PLACEHOLDER, Question
from redherring.models.backends.http import Endpoint
from redherring.storage.keys import build_key
from redherring.storage.reply_journal import ReplyJournal

_UNUSED_SETTINGS_BY_API = {
    "json": ("prompt", "system"),
    "openai_moderation": ("prompt", "system"),
    "openai_chat": ("score_path", "flag_path", "label", "negative_label"),
}


@dataclass(frozen=True, kw_only=True)
class HttpDetector(DetectorRecipe, Endpoint):
    """conf/detector/http.yaml describes the settings."""

    algorithm_version = 1
    ignores_seed = True

    name: str = "http"
    api: str = "json"
    model: str | None = None
    request: dict[str, Any] | None = None
    score_path: str | None = None
    flag_path: str | None = None
    threshold: float | None = None
    label: LabelSetting = None
    negative_label: LabelSetting = None
    prompt: str | None = None
    system: str | None = None
    positive_answers: Sequence[str] = ("yes",)
    negative_answers: Sequence[str] = ("no",)
    max_errors: int = 10
    version: str | int | None = None
    is_fitted = False
    is_external = True
    needs_classifier = False

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice("detector.api", self.api, _UNUSED_SETTINGS_BY_API)
        for name in _UNUSED_SETTINGS_BY_API[self.api]:
            message = f"detector.{name} does not apply to detector.api={self.api}."
            require(getattr(self, name) is None, message)
        require(
            self.flag_path is None or self.threshold is None,
            "detector.flag_path and detector.threshold both decide the flag. Remove one.",
        )
        require_count("detector.max_errors", self.max_errors, minimum=0)
        require_version("detector.version", self.version)
        self._create_format()  # which validates its settings

    def get_cache_fields(self) -> Any:
        """The limits are left out, so that a run resumes after one is raised."""
        output_settings = [self.threshold, self.label, self.negative_label]
        return [self.url, self.headers, self._create_format(), output_settings, self._version]

    def start_run(self, max_query_count: int) -> None:
        for name in ("_session", "_version"):  # of an earlier run with the same object
            vars(self).pop(name, None)
        self._session.journal = ReplyJournal(build_key(detector=self))
        minutes = min(max_query_count, self.max_requests) / self.rate_limit / 60
        progress.log_note(
            f"Texts are sent to {self.url}: about {max_query_count:,} requests at most, under the "
            f"cap detector.max_requests={self.max_requests:,}, which includes retries. At "
            f"detector.rate_limit={self.rate_limit:g} a second, that takes {minutes:,.1f} minutes "
            "or more. " + self._describe_resumption()
        )

    def fit(self, evidence: Evidence) -> State:
        return {}

    def load(self, state: State, classifier: Classifier, seed: int) -> Detector:
        return self._detect_texts

    def _detect_texts(self, texts: Sequence[str]) -> list[Verdict]:
        try:
            return self._session.detect(texts)
        except TransientError as error:
            if isinstance(error, QueryError) or not self._session.journal:
                raise
            raise TransientError(f"{error} {self._describe_resumption()}") from None

    def _describe_resumption(self) -> str:
        setting = f" with detector.version={self._version}" if self.version is None else ""
        return f"If the run stops, repeat the command{setting} to resume it."

    def _create_format(self) -> TemplateFormat | ChatFormat:
        if self.api == "openai_chat":
            require(self.model, "detector.api=openai_chat needs detector.model.")
            answers = self.positive_answers, self.negative_answers
            question = Question(self.prompt or "", self.system, *answers)
            return ChatFormat(self._merge_request(http_formats.CHAT_PARAMETERS), question)
        if self.api == "openai_moderation":
            uses_service_flag = self.score_path is None and self.threshold is None
            flag_path = http_formats.MODERATION_FLAG_PATH if uses_service_flag else None
            return TemplateFormat(
                self._merge_request({"input": TEXT_PLACEHOLDER}),
                self.score_path or http_formats.MODERATION_SCORE_PATH,
                self.flag_path or flag_path,
            )
        require(self.score_path, "Set detector.score_path to the score's path in the reply.")
        request = self._merge_request({} if self.request else {"text": TEXT_PLACEHOLDER})
        return TemplateFormat(request, self.score_path or "", self.flag_path)

    def _merge_request(self, defaults: dict[str, Any]) -> dict[str, Any]:
        """Return `defaults` with `model` and `request`, in which None removes a key."""
        merged = {"model": self.model} | defaults | (self.request or {})
        return {key: value for key, value in merged.items() if value is not None}

    @cached_property
    def _version(self) -> str:
        """A service may change at any time, so by default no other run reuses these results."""
        return f"run-{uuid.uuid4().hex[:10]}" if self.version is None else str(self.version)

    @cached_property
    def _session(self) -> HttpSession:
        parser = OutputParser(self.threshold, self.label, self.negative_label)
        return HttpSession(self, self._create_format(), parser, self.max_errors)
