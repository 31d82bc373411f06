"""One run's queries to an endpoint. They run concurrently, and each text is sent once."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from cachetools import LRUCache

from redherring.core import progress
from redherring.core.errors import ModelError, RedHerringError, TransientError, require
from redherring.core.failed_queries import QueryError
from redherring.core.types import Verdict
from redherring.detectors.http_formats import ChatFormat, TemplateFormat
from redherring.detectors.outputs import OutputParser
from redherring.models.backends.http import Endpoint, JsonClient, RequestError
from redherring.storage.reply_journal import ReplyJournal

_CACHED_VERDICT_COUNT = 100_000


class HttpSession:
    def __init__(
        self,
        endpoint: Endpoint,
        api_format: TemplateFormat | ChatFormat,
        parser: OutputParser,
        max_errors: int,
    ) -> None:
        """The session ends with an error once more than `max_errors` distinct texts have failed."""
        self._client, self._concurrency = JsonClient(endpoint), endpoint.concurrency
        self._format, self._parser, self._max_errors = api_format, parser, max_errors
        self._verdicts: LRUCache[str, Verdict] = LRUCache(_CACHED_VERDICT_COUNT)
        self._failed_texts: set[str] = set()
        self.journal: ReplyJournal | None = None
        """Given in a run, and never in `verify` or a loaded detector."""

    def detect(self, texts: Sequence[str]) -> list[Verdict]:
        """Return the verdict on each of `texts`, or raise `QueryError` with those that failed."""
        verdicts = {text: verdict for text in texts if (verdict := self._find_verdict(text))}
        failures = {}
        for text, result in self._query_texts([t for t in texts if t not in verdicts]).items():
            if isinstance(result, Verdict):
                verdicts[text] = self._verdicts[text] = result
            else:
                failures[text] = result
        if failures:
            reason = next(iter(failures.values()))
            raise QueryError(f"A query to detector.url failed: {reason}.", failures)
        return [verdicts[text] for text in texts]

    def _find_verdict(self, text: str) -> Verdict | None:
        stored = self.journal and self.journal.get_reply(text)
        return Verdict(*stored) if stored else self._verdicts.get(text)

    def _query_texts(self, texts: Sequence[str]) -> dict[str, Verdict | str]:
        """Return the verdict on each of `texts`, or the reason why it has none."""
        distinct_texts, results = dict.fromkeys(texts), {}
        self._client.stop_event.clear()
        with ThreadPoolExecutor(self._concurrency) as executor:
            futures = {text: executor.submit(self._query_text, text) for text in distinct_texts}
            try:
                for text, future in futures.items():
                    results[text] = result = future.result()
                    if isinstance(result, str):
                        self._count_failure(text, result)
                    elif self.journal:
                        self.journal.add_reply(text, result)
            finally:  # after an error or an interrupt, no further request is sent
                executor.shutdown(wait=False, cancel_futures=True)
                self._client.stop_event.set()
        return results

    def _query_text(self, text: str) -> Verdict | str:
        try:
            reply = self._client.post_json(self._format.build_request(text))
            return self._parse_output(self._format.read_output(reply), text)
        except RequestError as error:
            return self._client.redact_key(str(error))

    def _parse_output(self, output: object, text: str) -> Verdict:
        try:
            return self._parser.parse_verdict(output, text)
        except ModelError as error:  # such as NaN
            raise RequestError(str(error).rstrip(".")) from None
        except RedHerringError as error:
            raise type(error)(self._client.redact_key(str(error))) from None

    def _count_failure(self, text: str, reason: str) -> None:
        self._failed_texts.add(text)
        progress.log_note(f"A query to detector.url failed: {reason}.")
        require(
            len(self._failed_texts) <= self._max_errors,
            f"More than detector.max_errors={self._max_errors} queries failed. The last: {reason}.",
            TransientError,
        )
