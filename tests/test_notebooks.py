from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))
every_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """One for all, as for a user, so that the third notebook finds the tour's run."""
    return tmp_path_factory.mktemp("notebooks")


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


@every_notebook
def test_a_notebook_is_stored_without_outputs(path):
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    assert not any(cell.outputs or cell.execution_count for cell in code_cells(notebook))


@pytest.mark.slow
@every_notebook
def test_a_notebook_runs_and_shows_pictures(hub, path, folder, monkeypatch):
    monkeypatch.setenv("SHAPEDNET_SMALL", "1")
    notebook = NotebookClient(nbformat.read(path, as_version=4), timeout=600).execute(cwd=folder)
    shown = [output.get("data", {}) for cell in code_cells(notebook) for output in cell.outputs]
    assert sum(any(kind.startswith("image/") for kind in data) for data in shown) >= 3
