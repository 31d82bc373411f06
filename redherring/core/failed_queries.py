"""A detector query that gave no verdict. Such a text is neither flagged nor safe."""

from collections.abc import Iterable, Sequence

from redherring.core.errors import TransientError
from redherring.core.types import Detector, Verdict


class QueryError(TransientError):
    """A detector has no verdict for some `texts` of a batch. It may be asked about the others."""

    def __init__(self, message: str, texts: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.texts = frozenset(texts)


def detect_with_failures(detect: Detector, texts: Sequence[str]) -> list[Verdict | None]:
    """Return the verdict of `detect` on each of `texts`, or None where its query failed."""
    try:
        return list(detect(texts))
    except QueryError as error:
        # A defence may query other texts than it is given. The whole batch then fails.
        failed = error.texts.intersection(texts) or set(texts)
    others = [text for text in texts if text not in failed]
    verdicts = iter(detect_with_failures(detect, others) if others else ())
    return [None if text in failed else next(verdicts) for text in texts]
