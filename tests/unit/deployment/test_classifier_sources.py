import pytest

from redherring import ConfigError
from redherring.deployment.classifier_sources import Transformer


def test_label_without_a_checkpoint_is_refused():
    with pytest.raises(ConfigError, match=r"needs classifier\.checkpoint"):
        Transformer(label="toxic")


def test_checkpoint_takes_precedence_over_the_published_one():
    published = {"base": {"sst2": "owner/sst2"}}
    source = Transformer(base="base", published=published)
    assert (source.get_checkpoint("sst2"), source.get_checkpoint("rt")) == ("owner/sst2", None)
    assert (
        Transformer(checkpoint="mine", base="base", published=published).get_checkpoint("sst2")
        == "mine"
    )
