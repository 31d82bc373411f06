from pathlib import Path

import pandas as pd
import pytest

from redherring.core.errors import DataError
from redherring.data.textattack_log import read_attack_log
from tests.support import tiny
from tests.support.data_files import read_log


def test_markup_is_removed():
    columns = {
        "original_text": "a [[good]]<SPLIT>[film]",
        "perturbed_text": "a [[safe]]<SPLIT>[film]",
    }
    pd.DataFrame([{**columns, "ground_truth_output": 1.0}]).to_csv("log.csv")
    log = read_attack_log(Path("log.csv"))
    [example] = log.fit + log.evaluation
    assert (example.text, example.label) == ("a good\n[film]", 1)
    assert log.edited[0].text == "a safe\n[film]"


@pytest.mark.parametrize("separator", ["<SPLIT>", ">>>>"])
@pytest.mark.parametrize(
    "template", ["{}", "[[{}]]", "<font color = bold>{}</font>", "\x1b[38:5:208m{}\x1b[0m"]
)
def test_pair_log_yields_context_and_clean_text(template, separator):
    mark = template.format
    prefix = f"{mark(mark('Question'))}: Who won?{separator}{mark(mark('Sentence'))}: "
    log = read_log([f"{prefix}The <b>{mark(word)}</b> team." for word in ("home", "house")])
    [example] = log.fit + log.evaluation
    assert (example.context, example.text) == ("Who won?", "The <b>home</b> team.")
    assert log.edited[0].text == "The <b>house</b> team."


def test_log_counts_every_excluded_row():
    log = read_log(
        ("Question: a [[big]] dog", "Question: a [[large]] dog"),
        ("Question: a big [[dog]]", "Question: a big [[hound]]"),
        ("a cat", "a cat"),
        ("Premise: [[rain]]<SPLIT>Hypothesis: wet", "Premise: [[hail]]<SPLIT>Hypothesis: wet"),
    )
    assert [example.text for example in log.fit + log.evaluation] == ["Question: a big dog"]
    details = log.remove_from(tiny.DEMO).details
    reasons = ("row", "duplicate", "unchanged", "changed_context")
    assert [details[f"attack_log_{reason}_count"] for reason in reasons] == [4, 1, 1, 1]


@pytest.mark.parametrize(
    ("attack", "message"),
    [
        (("a cat", "a cat"), "no usable attack"),
        (("Total", ""), "Line 2 .* no perturbed_text"),
        (("<SPLIT>".join(["[[[[Field]]]]: a"] * 3), "a"), "Line 2 .* 3 input fields"),
    ],
)
def test_unusable_log_is_refused(attack, message):
    with pytest.raises(DataError, match=message):
        read_log(attack)
