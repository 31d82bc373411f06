import re

import pytest

from redherring.report.summary import summarize_run
from tests.support.synthetic_runs import (
    FAILED,
    GUARDED_SUCCESS,
    MOSTLY_UNGUARDED,
    UNTESTED,
    build_run,
)


@pytest.mark.parametrize(("guard", "phrase"), [(False, "without"), (True, "under")])
@pytest.mark.parametrize("figure", ["words on average", "false positive rate", "per 10,000"])
def test_each_figure_names_its_search(guard, phrase, figure):
    sentences = summarize_run(build_run([GUARDED_SUCCESS, FAILED], guard=guard))
    [sentence] = [sentence for sentence in sentences if figure in sentence]
    assert f"{phrase} the meaning guard" in sentence.lower()


def test_run_with_only_untested_texts_states_no_rate():
    summary = " ".join(summarize_run(build_run([UNTESTED] * 20, [], guard=True)))
    assert summary.startswith("Inconclusive: 20 of 20 texts were left untested")
    assert re.findall(r"\d+%", summary) == ["20%"]  # the threshold


def test_summary_counts_duplicates_and_blanks_only_where_nonzero():
    run = build_run(MOSTLY_UNGUARDED)
    run.details["data"] = {"duplicate_count": 0, "blank_count": 0}
    plain_summary = summarize_run(run)
    run.details["data"] = {"duplicate_count": 950, "blank_count": 2}
    added = summarize_run(run)[len(plain_summary) :]
    assert added == ["Blank texts skipped: 2.", "Duplicate texts skipped: 950."]
