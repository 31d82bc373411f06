from pathlib import Path

import pytest
import yaml

from redherring.models.naming import get_classifier_name
from tests.conftest import ROOT

OPTIONS = {
    path.stem: yaml.safe_load(path.read_text()) for path in ROOT.glob("conf/classifier/*.yaml")
}
PUBLISHED = {"albert/albert-base-v2": {"imdb": "textattack/albert-base-v2-imdb"}}


@pytest.mark.parametrize("option", sorted(OPTIONS.keys() - {"custom", "none"}))
def test_option_keeps_its_name_only_with_its_own_model(option):
    settings = OPTIONS[option] | {"published": None}
    assert get_classifier_name(settings) == option
    assert get_classifier_name(settings | {"checkpoint": "owner/model"}) == "owner/model"


@pytest.mark.parametrize(
    ("changes", "expected_name"),
    [
        ({"checkpoint": "textattack/albert-base-v2-imdb"}, "albert"),
        ({"base": "google/electra-small"}, "google/electra-small"),
        ({"checkpoint": "./tuned/albert/"}, "tuned/albert"),
        ({"checkpoint": "owner/model", "name": "production"}, "production"),
    ],
)
def test_classifier_is_named_after_its_model(changes, expected_name):
    Path("tuned/albert").mkdir(parents=True)
    settings = OPTIONS["albert"] | {"published": PUBLISHED} | changes
    assert get_classifier_name(settings) == expected_name
