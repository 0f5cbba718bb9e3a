import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata

import pytest

from kit.errors import KitError
from kit.execute.experiment import run_experiment
from kit.execute.packages.install import provide
from kit.execute.packages.pins import installed_pin, pins_of
from kit.execute.steps import load_settings
from tests.conftest import missing_tool
from tests.execute.commands import SMALL, reprokit_run, write_notebook, write_parameters
from tests.execute.wheels import offer_wheels, training


@pytest.fixture
def release(tmp_path, monkeypatch):
    return offer_wheels(tmp_path, monkeypatch)


def provided(packages):
    found = metadata.distributions(path=list(map(str, provide(packages))))
    return sorted(f"{each.name}=={each.version}" for each in found)


@pytest.mark.parametrize(
    "packages",
    [
        "--index-url=https://example.invalid numpy",
        "-r requirements.txt",
        "numpy@https://user:secret@example.invalid/numpy.whl",
        "git+https://example.invalid/numpy",
        "./numpy",
        "numpy.tar.gz",
        "numpy-2.0-py3-none-any.whl",
        "numpy===2.0",
        "numpy == 2.0",
        "numpy;python_version>'3'",
    ],
)
def test_only_requirement_specifiers_are_taken(packages):
    with pytest.raises(KitError, match="no options, URLs or paths") as refusal:
        pins_of(packages)
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize(
    "packages", ["xgboost==3.2.0 XGBoost_cpu", "xgboost-cu12 xgboost-cpu", "h2o==1 h2o==2"]
)
def test_two_owners_of_the_same_files_are_refused(packages):
    with pytest.raises(KitError, match="own the same files"):
        pins_of(packages)


def test_only_what_is_missing_is_installed(release):
    needs = ["numpy>=1", "twig>=1", "leaf", "moss; extra == 'damp'", "absent; python_version < '3'"]
    release("bough", "1.0", requires=needs)
    release("leaf", "1.0", requires=["twig<2", "bough"])
    for name, version in [("twig", "1.0"), ("twig", "2.0"), ("moss", "1.0")]:
        release(name, version)
    assert provided("bough==1.0") == ["bough==1.0", "leaf==1.0", "twig==1.0"]
    assert "moss==1.0" in provided("bough[damp]==1.0")
    assert provided(installed_pin("xgboost")) == []
    assert not list(metadata.distributions(name="bough"))


def test_a_dependency_brings_no_second_build_of_xgboost(release):
    release("bough", "1.0", requires=["xgboost<0.2"])
    release("xgboost-cpu", "0.1")
    release("xgboost", "0.1")
    assert provided("bough xgboost-cpu==0.1") == ["bough==1.0", "xgboost-cpu==0.1"]


def test_many_processes_share_one_whole_folder_and_later_ones_install_nothing(release, tmp_path, capsys):
    release("twig", "1.0")
    code = (
        "from kit.execute.packages.install import provide; print(*provide('twig==1.0')[0].glob('twig/*.py'))"
    )
    with ThreadPoolExecutor(4) as pool:
        seen = set(
            pool.map(lambda _: subprocess.check_output([sys.executable, "-c", code], text=True), range(4))
        )
    (folder,) = provide("twig==1.0")
    assert seen == {f"{folder / 'twig' / '__init__.py'}\n"}
    assert list(folder.parent.iterdir()) == [folder]
    assert capsys.readouterr().err == ""


def test_a_missing_release_stops_everything_before_any_training(release, tmp_path):
    release("twig", "1.0")
    file = write_parameters(
        tmp_path, engine="xgboost", **SMALL, matrix={"packages": ["twig==1.0", "twig==7"]}
    )
    done, runs = reprokit_run(file, "--store", tmp_path / "store")
    assert (done.returncode, runs) == (2, [])
    *progress, message = done.stderr.splitlines()
    assert progress == ["Installing twig==1.0 ...", "Installing twig==7 ..."]
    assert "cannot install twig==7: the package index has no such release" in message
    assert not list(tmp_path.glob("store/*/*"))


def test_a_run_fails_unless_it_imported_what_it_pinned(release, tmp_path):
    release("twig", "1.0")
    (tmp_path / "shadow").mkdir()
    (tmp_path / "shadow" / "twig.py").write_text("")
    cell = "import sys\nsys.path.insert(0, params['first'])\nimport twig"
    notebook = write_notebook(tmp_path, "params = {}", cell, training())
    matrix = {"params.first": ["nowhere", "shadow"]}
    honest, shadowed = run_experiment(
        write_parameters(tmp_path, notebook=notebook, packages="twig", matrix=matrix)
    )
    assert (honest.record.status, honest.record.environment["packages.twig"]) == ("ok", "1.0")
    assert shadowed.record.status == "failed"
    assert "packages asks for twig, but the notebook got" in shadowed.record.error
    assert shadowed.record.environment["packages.twig"] is None


def test_one_file_trains_with_several_releases_of_the_engine(tmp_path, monkeypatch):
    monkeypatch.setenv("REPROKIT_CACHE", str(tmp_path / "cache"))
    try:
        provide("xgboost-cpu==2.1.4")
    except KitError as error:
        missing_tool(f"a package index with xgboost-cpu ({error})")
    file = write_parameters(
        tmp_path, engine="xgboost", **SMALL, matrix={"packages": ["xgboost-cpu==2.1.4", None]}
    )
    facts = [run.record.environment for run in run_experiment(file)]
    found = [f"{each['build.distribution']}=={each['packages.xgboost']}" for each in facts]
    assert found == ["xgboost-cpu==2.1.4", installed_pin("xgboost")]
    assert facts[0]["build.cuda"] == "none"

    # The installed release would refuse this before any run. It is for the pinned one to say.
    (run,) = run_experiment(file, overrides={"packages": "xgboost-cpu==2.1.4", "params.no_such": 1})
    assert run.record.status == "failed"
    assert "no_such" in run.record.error


def test_a_notebook_on_its_own_refuses_packages(tmp_path):
    file = write_parameters(tmp_path, **SMALL, packages="xgboost-cpu==3.2.0")
    with pytest.raises(KitError, match="use `reprokit run`"):
        load_settings("xgboost", {"parameters": str(file)})
