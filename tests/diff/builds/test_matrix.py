import subprocess
import sys

import pytest

import kit
from tests.diff.builds.nights import BROKEN_FROM, NIGHTS, commit_of, farm, stored
from tests.samples import reprokit, reprokit_json

PASSES, FAILS = [("a", None, "pass")], [("a", None, "fail")]
OPAQUE = [("a", 0, "pass", None, "?00")]


def compared(store, *options):
    return reprokit_json("compare", store / "suite", *options)


def seeded(failing=(), seeds=range(5)):
    return [("a", seed, "fail" if seed in failing else "pass") for seed in seeds]


def fails_with(message):
    return [("a", None, "fail", message)]


def blamed(found):
    separation = found["checks"][0]["separation"]
    return separation["how"], {each["name"]: each["suspects"] for each in separation["factors"]}


def test_the_farm_names_the_builds_the_code_path_and_the_night(tmp_path):
    status, found = reprokit_json("compare", experiment := farm(tmp_path))
    assert (status, found["schema"], found["verdict"]) == (1, 1, "different")
    assert sorted(map(len, found["groups"])) == [4, 8]
    assert blamed(found) == ("confounded", {"cuda": ["10.1"], "code path": ["cusparse"]})
    ((onset,),) = (check["onsets"] for check in found["checks"])
    assert onset["environments"] == list(range(1, 9))
    for point, night in ((onset["began"], BROKEN_FROM), (onset["last_passed"], NIGHTS[2])):
        assert (point["date"][:10], point["commit"]) == (night, commit_of(night))
    script = f"import kit, sys; str(kit.compare({str(experiment)!r})); sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@pytest.mark.parametrize(
    ("a", "b", "status", "sentence"),
    [
        (PASSES, PASSES, 0, "Identical: 1 check passes in all 2 environments."),
        (FAILS, FAILS, 1, "Identical, but failing: 1 check fails alike"),
        (FAILS, [("a", None, "hang")], 1, "Different: 1 check fails in all 2"),
        (PASSES, PASSES + FAILS + PASSES, 1, "Different: 1 check fails in 1 of 2"),
        (PASSES, [*PASSES, ("b", None, "pass")], 1, "Different, as not all ran: 1 of 2 checks was not run"),
        ([("a", None, "not_run")], [("a", None, "not_run")], 1, "Different, as not all ran"),
        (seeded(), seeded(seeds=range(4)), 1, "Different, as not all ran"),
        (PASSES, [("a", 0, "pass")], 1, "Different, as not all ran"),
        ([("a", 1, "pass", None, "aa")], [("a", 1, "pass", None, "ab")], 1, "Different: 1 check gives"),
        ([("a", 1, "pass", None, "aa")], [("a", 1, "pass")], 1, "Different: 1 check gives"),
        ([("a", 1, "fail", None, "aa")], [("a", 1, "fail", None, "ab")], 1, "Different: 1 check fails"),
        ([("a", 1, "pass", None, None, 1e-9)], [("a", 1, "pass", None, None, 2e-9)], 1, "Different"),
        (fails_with("off by 0.1"), fails_with("ImportError"), 1, "Different: 1 check fails in all 2"),
        (
            fails_with('/a/x.cpp:8: 0x7f is off (3 ms)\n  File "a.py", line 1'),
            fails_with('/b/x.cpp:8: 0xa0 is off (12 ms)\n  File "a.py", line 2'),
            1,
            "Identical, but failing",
        ),
        (OPAQUE, OPAQUE, 1, "Different, as not all could be compared: 1 check was compared only in part"),
        (seeded(), seeded()[::-1], 0, "Identical"),
    ],
)
def test_verdict_and_exit_status(tmp_path, a, b, status, sentence):
    runs = [stored(tmp_path, a, build="a"), stored(tmp_path, b, build="b")]
    found_status, found = compared(tmp_path, "--html", tmp_path / "r.html", "--markdown", tmp_path / "r.md")
    assert (found_status, found["passed"]) == (status, status == 0)
    assert found["sentence"].startswith(sentence)
    assert sentence.lower().startswith(found["verdict"])
    assert len(found["groups"]) == (1 if found["verdict"] == "identical" else 2)
    assert str(kit.compare(*runs)).startswith(sentence)


def test_accept_partial_forgives_a_skip_but_not_that_nothing_ran(tmp_path):
    some = [stored(tmp_path, [*PASSES, ("b", None, "not_run")]).path for _ in range(2)]
    none = [stored(tmp_path, [("b", None, "not_run")]).path for _ in range(2)]
    assert [reprokit("compare", *runs, "--accept", "partial").exit_code for runs in (some, none)] == [0, 1]
    with pytest.raises(AssertionError, match="did not run everywhere"):
        kit.assert_same(*some)


def test_seeds_that_fail_on_some_and_results_that_differ(tmp_path):
    for blas, failing, digest in (("mkl", {1, 3}, "x"), ("open", {1}, "y"), ("blis", {1}, "y")):
        rows = [*seeded(failing), ("b", 0, "pass", None, "same"), ("b", 7, "pass", None, digest)]
        stored(tmp_path, rows, facts={"blas.library": blas})
    # Its passes say nothing of seed 3.
    stored(tmp_path, seeded(seeds=[0]), facts={"blas.library": "mkl"}, short="yes")
    found = compared(tmp_path)[1]
    a, b = found["checks"]
    assert [each["seed"] for each in a["seeds_failing_on_some"]["first"]] == [3]
    assert blamed(found) == ("alone", {"blas.library": ["mkl"]})
    ((seed, results),) = (each.values() for each in b["seeds_differing"]["first"])
    assert (seed, [(each["digest"], len(each["environments"])) for each in results]) == (
        7,
        [("y", 2), ("x", 1)],
    )
    assert sorted(b["cells"]) == ["differs", "not_run", "pass", "pass"]
    frame = kit.compare(tmp_path / "suite").to_frame()
    assert len(frame) == 7 * 4
    ((label, check),) = frame.query("digest == 'x'")[["environment", "check"]].itertuples(index=False)
    assert ("blas.library=mkl" in label, check) == (True, "b")


def test_two_factors_together(tmp_path):
    for cuda, scalar in ((cuda, scalar) for cuda in ("9", "10") for scalar in ("real", "complex")):
        stored(tmp_path, FAILS if (cuda, scalar) == ("10", "complex") else PASSES, cuda=cuda, scalar=scalar)
    assert blamed(compared(tmp_path)[1]) == ("together", {"cuda": ["10"], "scalar": ["complex"]})


def test_hosts_times_unknowns_and_names_are_never_blamed(tmp_path):
    for number, rows in enumerate((FAILS, FAILS, PASSES, PASSES)):
        facts = {"host.name": f"h{number // 2}", "gpu.name": ("A", "A", "B", None)[number]}
        stored(tmp_path, rows, facts=facts, date=NIGHTS[number // 2], host=f"h{number // 2}", job=str(number))
    assert blamed(compared(tmp_path)[1]) == ("nothing", {})


def test_environments_at_other_commits_are_confounded_with_the_commit(tmp_path):
    stored(tmp_path, FAILS, cuda="10", commit="new")
    stored(tmp_path, PASSES, cuda="9", commit="old")
    assert blamed(compared(tmp_path)[1]) == ("confounded", {"cuda": ["10"], "commit": ["new"]})


def test_the_latest_by_date_stands_and_named_runs_all_do(tmp_path):
    runs = [stored(tmp_path, rows, cuda="10", date=NIGHTS[at]) for at, rows in ((1, PASSES), (0, FAILS))]
    runs.append(stored(tmp_path, PASSES, cuda="9"))
    assert compared(tmp_path)[0] == 0
    assert kit.compare(*runs).verdict == "different"


def test_a_pass_on_one_machine_does_not_hide_a_failure_on_another(tmp_path):
    for night in NIGHTS[:2]:
        stored(tmp_path, FAILS, facts={"host.name": "a"}, date=night)
    for host in "bc":
        stored(tmp_path, PASSES, facts={"host.name": host}, date=NIGHTS[2])
    assert compared(tmp_path)[1]["checks"][0]["cells"] == ["fail", "pass", "pass"]


def test_runners_that_are_thrown_away_share_a_history(tmp_path):
    for night, rows in zip(
        NIGHTS, (PASSES, FAILS, PASSES, FAILS, [("a", None, "not_run")], FAILS), strict=True
    ):
        for cuda in ("9", "10"):
            host = {"host.name": f"runner-{night}-{cuda}"}
            stored(tmp_path, rows if cuda == "10" else PASSES, facts=host, cuda=cuda, commit=night)
    found = compared(tmp_path)[1]
    (onset,) = found["checks"][0]["onsets"]
    assert len(found["environments"]) == 2
    assert (onset["last_passed"]["commit"], onset["began"]["commit"]) == (NIGHTS[2], NIGHTS[3])


def test_a_named_environment_outlasts_an_upgrade_and_other_seeds_are_no_pass(tmp_path):
    stored(tmp_path, seeded(), environment="gpu", cuda="9", commit="one")
    stored(tmp_path, seeded(seeds=[0]), environment="gpu", cuda="9", commit="two")
    stored(tmp_path, seeded({3}), environment="gpu", cuda="10", commit="three")
    (onset,) = compared(tmp_path)[1]["checks"][0]["onsets"]
    assert (onset["last_passed"]["commit"], onset["changed"]) == ("one", ["cuda"])


def test_shards_stand_together_but_last_nights_fills_no_gap(tmp_path):
    for build in "xy":
        for check in "ab":
            stored(tmp_path, [(check, None, "pass")], build=build, commit="one")
    status, found = compared(tmp_path)
    assert (status, found["counts"]["passes"]) == (0, 2)
    for build in "xy":
        stored(tmp_path, [("b", None, "pass")], build=build, commit="two")
    status, found = compared(tmp_path)
    assert (status, [(each["check"], each["state"]) for each in found["checks"]]) == (1, [("a", "not_run")])


def test_shards_of_seeds_stand_together(tmp_path):
    for build, digest in ("xa", "yb"):
        for seed in range(3):
            stored(tmp_path, [("a", seed, "pass", None, digest if seed == 0 else "same")], build=build)
    status, found = compared(tmp_path)
    assert (status, found["checks"][0]["seeds_differing"]["first"][0]["seed"]) == (1, 0)


@pytest.mark.parametrize("commits", ["aaa", "ab"])
def test_a_seed_that_failed_is_mended_only_by_passing(tmp_path, commits):
    sweeps = (seeded({4}), seeded(seeds=[0, 1]), seeded(seeds=[0]))
    for build in "xy":
        for commit, rows in zip(commits, sweeps, strict=False):
            stored(tmp_path, rows, build=build, commit=commit)
    assert compared(tmp_path)[0] == 1
    for build in "xy":
        for rows in (seeded(), seeded(seeds=[0])):
            stored(tmp_path, rows, build=build, commit=commits[-1])
    assert compared(tmp_path)[0] == 0


def test_shards_with_a_check_in_common_lose_no_failure(tmp_path):
    for build in "xy":
        for check, outcome in (("a", "fail"), ("b", "pass"), ("c", "pass")):
            stored(tmp_path, [("setup", None, "pass"), (check, None, outcome)], build=build, commit="one")
    status, found = compared(tmp_path)
    assert (status, [each["check"] for each in found["checks"] if each["check"] == "a"]) == (1, ["a"])


def test_trouble(tmp_path):
    def trouble(*arguments):
        done = reprokit("compare", *arguments)
        assert done.exit_code == 2
        return done.stderr

    run = stored(tmp_path, PASSES)
    assert "needs two" in trouble(tmp_path / "suite")
    (tmp_path / "p.csv").write_text("predict\n1\n")
    assert "no run of checks" in trouble(run.path, tmp_path / "p.csv")
    assert "use compare or bisect" in reprokit("explain", run.path, run.path).stderr
    assert "holds no results" in trouble(run.path, stored(tmp_path, []).path)
    assert "are for models" in trouble(run.path, run.path, "--max-flips", "1")
    assert "to export" in trouble(run.path, run.path, "--export-rows", tmp_path / "rows.csv")
    assert "input of this comparison" in trouble(run.path, run.path, "--html", f"{run.path}/r.html")
    (tmp_path / "suite" / run.record.id / "checks.parquet").write_bytes(b"changed")
    assert "checksum" in trouble(run.path, run.path)


def test_real_sweeps_of_another_source_and_code_path(tmp_path, monkeypatch):
    monkeypatch.setenv("REPROKIT_CACHE", str(tmp_path / "cache"))
    for path, bad in (("fast", 2), ("plain", None)):
        body = f"checks.note_path({path!r}); assert seed != {bad}"
        (tmp_path / "c.py").write_text(f"from kit import checks\ndef f(seed): {body}")
        kit.sweep("c.py:f", seeds="0:4", folder=tmp_path, store=tmp_path, experiment="suite", replays=0)
    found = compared(tmp_path)[1]
    assert found["checks"][0]["seeds_failing_on_some"]["first"] == [
        {"seed": 2, "failing": [1], "passing": [2]}
    ]
    how, factors = blamed(found)
    assert (how, set(factors), factors["code path"]) == ("confounded", {"source", "code path"}, ["fast"])


def test_values_seen_only_in_part_pass_only_as_partial(tmp_path):
    for build in "ab":
        stored(tmp_path, OPAQUE, build=build)
    assert reprokit("compare", tmp_path / "suite").exit_code == 1
    assert reprokit("compare", tmp_path / "suite", "--accept", "partial").exit_code == 0
