import json

from click.testing import CliRunner

from kit.cli import main
from kit.execute.packaged import packaged


def init(folder):
    result = CliRunner().invoke(main, ["init", str(folder), "--json"])
    assert result.exit_code == 0
    return {entry["path"]: entry["action"] for entry in json.loads(result.stdout)["files"]}


def test_init_copies_the_packaged_files_and_never_overwrites_an_edit(tmp_path):
    edited, other = (tmp_path / f"new/notebooks/train_{name}.ipynb" for name in ("xgboost", "lightgbm"))
    assert set(init(tmp_path / "new").values()) == {"copied"}
    assert other.read_bytes() == (packaged("notebooks") / other.name).read_bytes()

    edited.write_text("mine")
    done = init(tmp_path / "new")
    assert (done[str(edited)], done[str(other)], edited.read_text()) == ("kept", "unchanged", "mine")
