from pathlib import Path

import pandas as pd

from redherring.data.custom import ListData
from redherring.storage.run_result import Run
from redherring.tasks.text.setup import prepare_run
from tests.support import tiny

TEXTS = [example.text for example in tiny.DEMO.eval[:30]]


def test_run_prints_and_saves_data_details(tiny_cli):
    pd.DataFrame({"Review": TEXTS * 3}).to_csv("reviews.csv", sep=";")
    dataset = ["dataset=file", "dataset.path=reviews.csv", "dataset.fit_on=demo"]
    status, output = tiny_cli("attack", *dataset, "hydra.run.dir=run")
    run = Run.load(Path("run"))
    assert status == 0
    assert "delimiter=semicolon, header_row=1, text_column=Review, label_column=none" in output
    assert (run.details["data"]["row_count"], run.details["data"]["duplicate_count"]) == (90, 60)
    assert len({record.edited.original for record in run.examples}) == 12


def test_classifier_check_without_labels_prints_note(experiment, capsys):
    prepare_run(experiment(dataset=ListData(texts=TEXTS), check_classifier=True))
    assert "check_classifier is skipped" in capsys.readouterr().err
