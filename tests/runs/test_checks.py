import math
import tracemalloc

import pytest

from kit.runs.checks import MESSAGE_LIMIT, CheckResult, each_result, write_checks
from tests.diff.builds.nights import stored


def test_results_come_back_as_written_with_null_apart_from_zero_and_empty(tmp_path):
    rows = [
        CheckResult("a", None, "pass"),
        CheckResult("a", 0, "fail", "", "00ff", 0.0, "générique"),
        CheckResult("b", 2**63 - 1, "nonfinite", "inf", None, math.inf),
    ]
    run = stored(tmp_path, rows)
    assert [CheckResult(**row) for row in run.checks().to_pylist()] == rows
    assert run.record.status == "ok"


def test_a_long_message_keeps_both_ends_and_an_unknown_outcome_is_refused():
    (row,) = each_result(write_checks([CheckResult("a", 1, "hang", f"start\ud800{'.' * 10**5}end")]))
    assert row.message.startswith("start") and row.message.endswith("end")
    assert len(row.message) < MESSAGE_LIMIT + 10
    with pytest.raises(ValueError, match="'ok' is no outcome"):
        write_checks([CheckResult("a", 1, "ok")])


def test_memory_stays_flat_as_the_seeds_grow(monkeypatch):
    monkeypatch.setattr("kit.runs.checks._BATCH_ROWS", 2000)

    def peak(seeds):
        tracemalloc.start()
        content = write_checks(CheckResult("a", seed, "pass") for seed in range(seeds))
        found = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert [row.seed for row in each_result(content)] == list(range(seeds))
        return found

    assert peak(40_000) < 1.5 * peak(4000)
