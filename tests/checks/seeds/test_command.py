import pytest

from kit.checks.seeds.command import judge_command

CTEST = """
1/2 Test #1: first ..........{}    0.00 sec
2/2 Test #2: second .........***Skipped    0.00 sec

100% tests passed, 0 tests failed out of 2

The following tests did not run:
"""


@pytest.mark.parametrize(
    ("status", "out", "outcome"),
    [
        (0, "== 2 passed, 1 skipped in 0.1s ==", "pass"),
        (0, "3 skipped, 1 warning in 0.1s", "not_run"),
        (0, "1 xfailed in 0.1s", "not_run"),
        (0, "ss      [100%]\n", "not_run"),
        (5, "=== no tests ran in 0.01s ===", "not_run"),
        (5, "4 deselected in 0.01s", "not_run"),
        (4, "ERROR: file or directory not found: x.py", "not_run"),
        (1, "1 failed in 0.1s", "fail"),
        (0, "No tests were found!!!", "not_run"),
        (0, "Ran 2 tests in 0.0s\n\nOK (skipped=2)", "not_run"),
        (0, "Ran 2 tests in 0.0s\n\nOK (skipped=1)", "pass"),
        (0, "[  PASSED  ] 0 tests.", "not_run"),
        (0, "500 steps in 0.3s", "pass"),
        (0, "== 1 failed, 2 passed in 0.1s ==", "fail"),
        (0, "1 failed in 0.1s\n1 passed, 1 xfailed in 0.3s", "pass"),
        (0, "Ran 2 tests in 0.0s\n\nFAILED (errors=1)", "fail"),
        (0, "50% tests passed, 1 tests failed out of 2", "fail"),
        (0, "[  FAILED  ] 1 test, listed below:", "fail"),
        (0, CTEST.format("***Skipped"), "not_run"),
        (0, CTEST.format("   Passed"), "pass"),
        (77, "", "not_run"),
        (5, "", "fail"),
        (255, "", "fail"),
        (139, "", "crash"),
    ],
)
def test_commands(status, out, outcome):
    assert judge_command(0, status, out, "", None).outcome == outcome
