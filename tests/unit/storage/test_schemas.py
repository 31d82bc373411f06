from pathlib import Path

import pytest

from redherring.core.errors import DataError
from redherring.storage.files import read_json, write_json
from redherring.storage.schemas import (
    StoredClassifier,
    StoredDetector,
    StoredResult,
    StudyKey,
    TrainingLog,
)
from tests.conftest import ROOT

RELEASE = ROOT / "tests/stored/release-0126a8a"
RESULT = (StoredResult, "runs/wdr/result.json")
DETECTOR = (StoredDetector, "runs/confidence-check/detector.json")
TEXT_LOG = (TrainingLog, "runs/finetuned-train/classifier/training.log")
FACE_LOG = (TrainingLog, "cache/v1/classifiers/e4ea84e83cf4aff896d1f2d5/training.log")
STUDY_KEY = (StudyKey, "study/key.json")


@pytest.mark.parametrize(("schema", "name"), [RESULT, DETECTOR, TEXT_LOG, FACE_LOG, STUDY_KEY])
def test_document_is_written_as_the_release_wrote_it(schema, name):
    schema.load(RELEASE / name).save(Path("copy.json"))
    content = Path("copy.json").read_bytes().replace(b'\n  "id": null,', b"", 1)
    assert content == (RELEASE / name).read_bytes()


@pytest.mark.parametrize(
    ("schema", "name", "old", "new", "expected_message"),
    [
        (*RESULT, '"metrics"', '"metric"', "metrics is missing"),
        (*RESULT, '"n": 12,\n    "skipped"', '"n": [],\n    "skipped"', "metrics.n is []"),
        (*RESULT, '"fpr_before": [', '"fpr_before": [0.5, ', "intervals.fpr_before is [0.5, "),
        (*DETECTOR, '"seed": 0', '"seed": "none"', "seed is 'none'"),
        (*DETECTOR, '"class"', '"type"', "detector.class is missing"),
        (*DETECTOR, '"state": {}', '"state": 3', "detector.state is 3"),
        (*TEXT_LOG, '"steps": 3', '"steps": -3', "steps is -3"),
        (*STUDY_KEY, '"red_herring"', '"other"', "items.1.group is 'other'"),
        (*STUDY_KEY, '"format": 1', '"format": "1"', "format must be a positive integer, not '1'"),
        (*STUDY_KEY, '"items"', "items", "it is not valid JSON"),
    ],
)
def test_damaged_document_names_its_file_and_field(schema, name, old, new, expected_message):
    path = Path(Path(name).name)
    path.write_text((RELEASE / name).read_text().replace(old, new, 1))
    with pytest.raises(DataError) as error:
        schema.load(path)
    assert str(error.value).startswith(f"{path} is damaged: {expected_message}")


@pytest.mark.parametrize(("schema", "name"), [RESULT, DETECTOR, TEXT_LOG, STUDY_KEY])
def test_newer_format_is_refused_but_unknown_field_is_ignored(schema, name):
    document, path = read_json(RELEASE / name), Path("file.json")
    write_json(path, document | {"added_later": 1})
    assert schema.load(path) == schema.load(RELEASE / name)
    write_json(path, {"format": 2})
    with pytest.raises(DataError, match=r"file.json has format 2, .* Upgrade"):
        schema.load(path)


def test_absent_label_differs_from_null_label():
    document = read_json(RELEASE / DETECTOR[1])["classifier"]
    for fields, forces_softmax in ((document, True), (document | {"label": None}, False)):
        classifier = StoredClassifier.from_json(fields, "source")
        assert (classifier.forces_softmax, classifier.to_json()) == (forces_softmax, fields)
