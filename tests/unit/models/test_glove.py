import zipfile
from pathlib import Path

import pytest

from redherring.models.glove import GloveIndex


@pytest.mark.parametrize("name", ["glove.txt", "glove.zip"])
def test_neighbours_are_read_from_a_text_file_or_a_zip(name):
    Path("glove.txt").write_text('cat 1 0\nnull 0.9 0.1\n" 0.8 0.3\ncar 0 1\n')
    with zipfile.ZipFile("glove.zip", "w") as archive:
        archive.writestr("small.txt", "cat 1\n")
        archive.write("glove.txt")
    neighbours = GloveIndex(name, "cosine").find_neighbours(["cat", "zzz"], 2)
    assert neighbours == {"cat": ["null", '"'], "zzz": []}
