import shutil
from pathlib import Path

import torch
from PIL import Image

from redherring.tasks.face.dataset import FaceData
from tests.support.tiny_media import IMAGE_SIZE, save_people


def test_file_names_nesting_and_other_files_do_not_change_the_split():
    shutil.copytree(save_people(Path("original")), "copy")
    Path("copy/ann/nested").mkdir()
    Image.open("copy/ann/0.PNG").save("copy/ann/nested/last.bmp")
    Path("copy/ann/0.PNG").rename("copy/ann/._0.png")
    Path("copy/README").write_text("notes")
    original, copy = (FaceData(path=path, size=IMAGE_SIZE).load(0) for path in ("original", "copy"))
    for expected, actual in zip(original, copy, strict=True):
        assert actual.name == expected.name
        assert torch.equal(actual.train, expected.train)
        assert torch.equal(actual.held_out, expected.held_out)
