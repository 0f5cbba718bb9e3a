import ctypes
from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from decimal import Decimal
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.optimize
import scipy.sparse
import scipy.stats

from kit.checks.outcome import Result
from kit.checks.seeds.function import run_trial
from kit.checks.seeds.returned import Returned


@dataclass
class Box:
    content: object


@dataclass(slots=True)
class Slotted:
    content: object


class Private:
    __slots__ = ("__content",)

    def __init__(self, content):
        self.__content = content


class Digits:
    def __init__(self, value):
        self.digits = str(value)

    def __float__(self):
        return float(self.digits)


class Fit(list):
    def __init__(self, error):
        self.error = error


def future(work):
    with ThreadPoolExecutor(1) as executor:
        return executor.submit(work)


class Verdict:
    def __bool__(self):
        return False


class Successes:
    def __len__(self):
        return 0


class Judged(namedtuple("Judged", "ok")):
    def __bool__(self):
        return self.ok == "yes"


def trial(value):
    return run_trial(lambda seed: value, 0, print)


WRAPPERS = {
    "float": float,
    "float32": np.float32,
    "complex": lambda x: complex(0, x),
    "decimal": Decimal,
    "array": lambda x: np.array([[1, x]], np.float16),
    "long double": lambda x: np.array([x], np.longdouble),
    "objects": lambda x: np.array(["a", x], object),
    "records": lambda x: np.array([(1, x)], "i4,f4"),
    "masked": lambda x: np.ma.masked_invalid([1, x]),
    "sparse": lambda x: scipy.sparse.csr_array([[0, x]]),
    "dok": lambda x: scipy.sparse.dok_array(np.array([[0, x]])),
    "frame": lambda x: pd.DataFrame({"a": ["x"], "t": pd.to_datetime(["2020-01-01"]), "b": [x]}),
    "nullable": lambda x: pd.Series([x], dtype="Float64"),
    "arrow": lambda x: pa.table({"a": [x]}),
    "nested": lambda x: {"a": (1, [{"b": {x}}])},
    "values": lambda x: {"a": x}.values(),
    "dataclass": lambda x: Box(Slotted(np.array([x]))),
    "private slot": Private,
    "number of another library": Digits,
    "attribute of a container": Fit,
    "buffer": lambda x: (ctypes.c_double * 2)(1, x),
    "future": lambda x: future(lambda: x),
}


@pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)
def test_every_holder_of_numbers_is_seen_into(wrap):
    assert [trial(wrap(x)).outcome for x in (1.5, np.nan, np.inf, -np.inf)] == ["pass", *["nonfinite"] * 3]
    assert trial(wrap(1.5)).digest == trial(wrap(1.5)).digest != trial(wrap(2.5)).digest


@pytest.mark.gpu
def test_gpu_arrays_are_seen_into():
    cupy = pytest.importorskip("cupy")
    assert trial([cupy.array([1.0, np.nan])]).outcome == "nonfinite"
    assert trial(cupy.arange(3.0)).digest == trial(np.arange(3.0)).digest


@pytest.mark.parametrize(
    "value",
    [
        *(False, np.False_, np.array([True, False]), (True, False), pd.Series([False])),
        *(pd.DataFrame({"a": [True, False]}), Verdict(), Successes(), Judged("no"), [1, Verdict()]),
        *(Result(False, 1.0, 0.1), ValueError("returned, not raised")),
        *({"adjoint": False, "linear": True}, (False, "they differ"), (np.False_, 0.3)),
        *([[True], [False]], {"a": (True, False)}, {True, False}, {"passed": np.False_, "error": 0.3}),
        *(scipy.optimize.OptimizeResult(x=1.0, success=False), future(lambda: 1 / 0)),
    ],
)
def test_saying_no_is_a_failure(value):
    assert trial(value).outcome == "fail"


@pytest.mark.parametrize(
    "value",
    [None, True, 0, 0.0, "", [], {}, np.zeros(2), 10**5000, Judged("yes"), Result(True, np.inf, 0.1)],
    ids=lambda value: type(value).__name__,
)
def test_plain_values_pass(value):
    assert trial(value).outcome == "pass"


def test_a_mask_beside_its_values_is_no_verdict_and_a_statistic_is_seen_whole():
    values = np.arange(3.0)
    assert trial((values > 1, values)).outcome == "pass"
    assert trial(scipy.stats.ttest_1samp(values, 0)).digest.isalnum()


def test_digests_tell_values_apart():
    values = [1, 1.0, True, "1", [1], [[1]], [[1], 2], [[1, 2]], ["ab", "c"], ["a", "bc"], {1: 2}, {2: 1}]
    values += [np.ones(2), np.ones((2, 1)), np.ones(2, np.float32), np.nextafter(1, 2)]
    values += [pd.DataFrame({name: [1]}, index=[row]) for name in "ab" for row in (0, 1)]
    assert len({trial(value).digest for value in values}) == len(values)


def test_digests_ignore_what_is_no_difference():
    for number in (0.1, -0.0, np.float64(1e300)):
        assert trial(number).digest == Returned(number).digest
    assert trial(np.array([-0.0])).digest == trial(np.array([0.0])).digest
    assert trial({"a": 1, "b": -0.0}).digest == trial({"b": 0.0, "a": 1}).digest
    assert trial(np.eye(3)[:2].T).digest == trial(np.eye(3)[:2].T.copy()).digest


def test_what_cannot_be_seen_into_is_marked():
    circular = [1.0]
    circular.append(circular)
    assert trial(None).digest is None
    assert [trial(value).digest[0] for value in (object(), [np.random.default_rng(0)], circular)] == ["?"] * 3
    assert trial(SimpleNamespace(v=1.0)).digest != trial(SimpleNamespace(v=2.0)).digest


def test_a_function_that_never_executes_is_not_run():
    def generator(seed):
        yield 1 / 0

    async def coroutine(seed):
        raise ValueError

    async def both(seed):
        yield 1 / 0

    assert trial(lambda: 1 / 0).outcome == "not_run"
    with pytest.warns(RuntimeWarning, match="never awaited"):
        assert [run_trial(each, 0, print).outcome for each in (generator, coroutine, both)] == ["not_run"] * 3
