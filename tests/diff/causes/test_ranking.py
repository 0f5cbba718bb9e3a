"""The planted cases, trained in this process. `make bench` runs all of them through notebooks."""

from pathlib import Path

import msgspec
import pytest
import xgboost
from packaging.version import Version

import kit
from benchmarks.cases import CASES, write_inputs
from kit.engines.assemble import assemble_job
from kit.engines.job import load_job
from kit.engines.table import load_engine
from kit.execute.matrix import expand
from kit.runs.sources import load_data
from kit.runs.store import write_run
from tests import samples


def runs_here(side):
    return side["engine"] != "h2o" and not {"packages", "notebook", "workers"} & side.keys()


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cases")
    write_inputs(load_data("synthetic-covertype:21000").to_pandas(), folder)
    return folder


def trained(side, store):
    job = load_job(expand(side, {}, {})[0].parameters)
    return write_run(store, *assemble_job(job, load_engine(side["engine"]).train(job), seconds=1))


@pytest.mark.parametrize(
    "case", [case for case in CASES if all(map(runs_here, case.sides(Path())))], ids=lambda case: case.name
)
def test_the_planted_cause_comes_first_among_decoys(case, inputs, tmp_path):
    if case.name == "shuffled" and Version(xgboost.__version__) < Version("3.3"):
        pytest.skip("before 3.3, XGBoost's sketch of so few rows does not depend on their order")
    a, b = (trained(side, tmp_path) for side in case.sides(inputs))
    for pair in ((a, b), (b, a)):
        causes = kit.compare(*pair).causes
        assert [cause.cause for cause in causes[:1]] == ([case.cause] if case.cause else [])
        assert all(cause.evidence and cause.fix and cause.confidence != "confirmed" for cause in causes)


def restated(run, store, *, like, **environment):
    """One run's model under another's record, as if that training had given it."""
    record = msgspec.structs.replace(
        like.record, id=f"{run.record.id}-x", environment=like.record.environment | environment
    )
    return write_run(store, record, {name: run.read(name) for name in run.record.files})


def test_equal_records_are_nondeterministic_whatever_the_host_or_path(tmp_path):
    a, other = (samples.recorded(tmp_path, eta=eta) for eta in (0.3, 0.3000001))
    b = restated(other, tmp_path, like=a, **{"host.name": "server", "python.executable": "/opt/python"})
    assert [(cause.cause, cause.confidence) for cause in kit.compare(a, b).causes] == [
        ("nondeterministic", "likely")
    ]


def test_where_the_evidence_does_not_decide_it_names_a_control_run(tmp_path):
    a, other = (samples.recorded(tmp_path, eta=eta) for eta in (0.3, 0.3000001))
    b = restated(other, tmp_path, like=a, **{"build.compiler": "clang 19", "packages.xgboost": "9.0"})
    first, second, *_ = kit.compare(a, b).causes
    assert (first.cause, first.confidence, second.cause) == ("build", "possible", "version")
    assert "last digits" in first.evidence
    assert "Control run" in first.evidence


def test_what_is_not_recorded_is_never_called_nondeterministic(tmp_path):
    x, y = samples.rows()
    a, b = (
        kit.record(samples.booster(x[cut], y[cut]), score=x, store=tmp_path)
        for cut in (slice(300), slice(400))
    )
    causes = [cause.cause for cause in kit.compare(a, b).causes]
    assert causes[0] == "unknown"
    assert "data" in causes
    assert "nondeterministic" not in causes


@samples.needs_level_names
def test_what_a_fingerprint_cannot_see_is_not_blamed_on_chance_alone(tmp_path):
    x, y = samples.rows()

    def causes(rows, labels, weights=None, **params):
        model = xgboost.XGBClassifier(n_estimators=3, enable_categorical=True, **params)
        model.fit(rows, labels, sample_weight=weights)
        runs.append(kit.record(model, score=x, train=(rows, labels), store=tmp_path))
        return [(cause.cause, cause.confidence) for cause in kit.compare(runs[0], runs[-1]).causes]

    runs = []
    assert causes(x, y) == []
    assert causes(x, y, y + 1.0) == [("nondeterministic", "possible"), ("data", "possible")]
    assert causes(x.assign(wood=x.wood.cat.reorder_categories(samples.LEVELS[::-1])), y)[0][0] == "data"
    assert causes(x, y.to_numpy(), learning_rate=0.1) == [("parameters", "likely")]
    assert causes(x.astype({"rain": "float32"}), y, learning_rate=0.1)[0][0] == "parameters"
