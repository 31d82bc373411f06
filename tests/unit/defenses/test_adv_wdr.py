from dataclasses import replace
from unittest.mock import Mock

import pytest

from redherring.core.errors import ConfigError
from redherring.core.recipes import Undefended
from redherring.defenses.adv_wdr import AdvWDR
from tests.support.stubs import FIT_TEXTS, build_evidence


def test_detector_is_refitted_with_n_train_false_alarms():
    recipe, evidence = Mock(), build_evidence(None)
    undefended = Undefended(recipe, None, None, 0)
    state = AdvWDR(n_train=3).fit(undefended, evidence, lambda count: FIT_TEXTS[:count])
    recipe.fit.assert_called_once_with(replace(evidence, false_alarms=FIT_TEXTS[:3]))
    assert state is recipe.fit.return_value


def test_n_train_above_the_fit_text_count_is_refused():
    with pytest.raises(ConfigError, match=r"n_train is 3, but there are 2 fit texts"):
        AdvWDR(n_train=3).fit(None, build_evidence(None, clean=FIT_TEXTS[:2]), None)
