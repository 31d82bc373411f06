import os
import subprocess
import sys
from unittest.mock import patch

import pytest

from redherring.cli.main import limit_thread_spinning
from tests.conftest import ROOT


@pytest.mark.parametrize(
    ("environment", "expected"),
    [({}, "5000"), ({"GOMP_SPINCOUNT": "9"}, "9"), ({"OMP_WAIT_POLICY": "ACTIVE"}, None)],
)
def test_spin_count_is_limited_unless_the_user_chose_one(environment, expected):
    with patch.dict(os.environ, environment, clear=True):
        limit_thread_spinning()
        assert os.environ.get("GOMP_SPINCOUNT") == expected


def test_torch_is_imported_only_after_the_command_starts():
    code = "import sys, redherring.cli.main; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True) == "False\n"
