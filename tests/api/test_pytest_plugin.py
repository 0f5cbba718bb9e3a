import random
import subprocess
import sys
from xml.etree import ElementTree

import pytest

TESTS = """
import random, sys
import pytest

@pytest.fixture
def drawn():
    return random.random()

@pytest.mark.parametrize("kind", ["it's odd"])
def test_seeded(drawn, repro_seed, kind):
    assert repro_seed != 2, f"drew {drawn}"

@pytest.mark.skip
def test_skipped(repro_seed): pass

def test_plain(): pass
"""


@pytest.fixture(autouse=True)
def _own_tests(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("REPROKIT_SEED", raising=False)
    (tmp_path / "test_own.py").write_text(TESTS)


def run(*options):
    return subprocess.run([sys.executable, "-m", "pytest", "-q", *options], capture_output=True, text=True)


def assert_replays(output):
    (line,) = [line for line in output.splitlines() if line.startswith("Replay: ")]
    again = subprocess.run(line.removeprefix("Replay: "), shell=True, capture_output=True, text=True)
    for printed in (output, again.stdout):
        assert f"drew {random.Random(2).random()}" in printed
    assert "= 1 failed in" in again.stdout


def test_many_seeds_under_xdist():
    done = run("--repro-seeds", "0:4", "-n", "2", "--junitxml", "out.xml")
    assert "1 failed, 4 passed, 4 skipped" in done.stdout
    assert_replays(done.stdout)
    report = ElementTree.parse("out.xml")
    seeds = [each.get("value") for each in report.iterfind(".//property[@name='repro_seed']")]
    assert sorted(seeds) == sorted("01230123")
    assert "REPROKIT_SEED=2" in report.find(".//failure").text


def test_the_variable_picks_the_seed(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("REPROKIT_SEED", "2")
        output = run().stdout
    assert_replays(output)


def test_it_is_inert_until_used(monkeypatch, tmp_path):
    monkeypatch.setenv("REPROKIT_SEED", "nonsense")
    (tmp_path / "test_own.py").write_text(
        "import sys\ndef test_it():\n"
        "    assert 'kit.api.pytest_plugin' in sys.modules\n"
        "    assert not {'numpy', 'msgspec', 'kit.checks'} & set(sys.modules)"
    )
    assert "1 passed" in run().stdout


def test_seeds_that_no_test_uses_are_pointed_out():
    assert "no test uses repro_seed" in run("--repro-seeds", "0:4", "-k", "plain").stdout


def test_bad_seeds_are_a_usage_error():
    done = run("--repro-seeds", "5:2")
    assert done.returncode == 4 and "holds no seed" in done.stderr
