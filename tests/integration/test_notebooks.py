import pytest

from tests.conftest import ROOT

nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")


@pytest.mark.real
@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_notebook_runs_and_ends_with_a_table(path, tiny_settings, tmp_path):
    notebook = nbformat.read(path, as_version=4)
    code_cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    # Sweeps run on tiny models here. The first audit runs unchanged.
    settings = {k: v for k, v in tiny_settings.items() if k != "tracking.enabled"}
    if code_cells[0].source.startswith("SETTINGS"):
        code_cells[0].source = f"SETTINGS = {' '.join(f'{k}={v}' for k, v in settings.items())!r}"
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    assert "<td>" in code_cells[-1].outputs[-1]["data"]["text/html"]
