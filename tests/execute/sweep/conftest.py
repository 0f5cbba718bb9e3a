import pytest


@pytest.fixture(autouse=True)
def _own_folder(monkeypatch, tmp_path):
    monkeypatch.setenv("REPROKIT_CACHE", str(tmp_path / ".cache"))
    monkeypatch.chdir(tmp_path)
