import pytest

from redherring.attacks.redherring import RedHerring
from redherring.core.objectives import FALSE_ALARM
from redherring.core.oracle import OracleBackends
from redherring.core.types import verdicts
from redherring.tasks.text.screening import add_screening
from tests.support.stubs import run_search


def detect(texts):
    return verdicts(["odd" in text for text in texts], [0.4] * len(texts))


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        ({"so": 0.9, "odd": 0.8}, "odd great film"),  # the estimate's flag on "so" is wrong
        ({"so": 0.1, "odd": 0.3}, "odd great film"),  # it misses "odd", but ranks it first
        ({"so": 0.3, "odd": 0.1}, "so great so film"),  # it hides "odd" at both positions
    ],
)
def test_search_ends_only_on_an_exact_flag(scores, expected):
    def estimate(pairs):
        values = [scores["odd" if "odd" in text else "so"] for _, text in pairs]
        return verdicts([value > 0.5 for value in values], values)

    backends = add_screening(
        OracleBackends(None, None, detect, None, None, None), None, estimate, detect, FALSE_ALARM
    )
    edited, _ = run_search(
        RedHerring(),
        "great film",
        {"great": 2.0, "film": 0.5},
        detect=detect,
        screen=backends.screen,
        infill=lambda queries: [["so", "odd"] for _ in queries],
    )
    assert edited.text == expected
