"""Errors of a real kernel, as a run stores them."""

import nbclient
import nbformat
import pytest

from kit.execute.kernel.withholding import storable

SET_UP = """\
%xmode Verbose
import os, numpy, pandas
from kit.errors import KitError
name, age, token = os.environ["ROW"].split(",")
age, seed = int(age), 47"""
STORED = {
    "float(name)": "could not convert string to float: '...'",
    "raise ValueError(f'no bin for {name}, aged {age}')": "no bin for ..., aged ...",
    "raise OSError(f'refused with token={token} ({token})')": "refused with ... (...)",
    "raise TypeError((name, age))": "('...', ...)",
    "raise ValueError(f'bad rows:\\n{name}')": "bad rows: ...",
    "raise KitError(f'line 3 ({name + chr(34)!r}) is too short')": "line 3 ('...') is too short",
    "getattr(os, name)": "module 'os' has no attribute '...'",
    "open(name)": "[...] No such file or directory: '...'",
    "eval(f'{token} {age}')": "invalid syntax (..., line ...)",
    "None.fit()": "'NoneType' object has no attribute 'fit'",
    "xgb.train()": "name 'xgb' is not defined",
    "pandas.DataFrame()['Hieght']": "'Hieght'",
    "assert age < 0, 'needs 3 Volcanoes'": "needs 3 Volcanoes",
    "pandas.concat([])": "No objects to concatenate",
    "1 / 0": "division by zero",
    "print(age); raise SystemError": "",
}


@pytest.fixture(scope="module")
def executed():
    cells = list(map(nbformat.v4.new_code_cell, [SET_UP, *STORED]))
    for cell in cells:
        cell.metadata.tags = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ROW", "O'Zyx,47,open-the-file")
        return nbclient.execute(nbformat.v4.new_notebook(cells=cells), allow_errors=True)


def test_an_error_says_why_and_where_but_shows_no_value(executed):
    stored = storable(executed).decode()
    errors = [cell.outputs[-1] for cell in nbformat.reads(stored, 4).cells[1:]]
    assert dict(zip(STORED, (error.evalue for error in errors), strict=True)) == STORED
    assert errors[0].traceback[0] == "Cell In[2], line 1"
    assert not [value for value in ("Zyx", "open-the", '"47') if value in stored]


def test_a_tagged_cell_keeps_its_message(executed):
    notebook = nbformat.from_dict(executed)
    notebook.cells[1].metadata.tags = ["keep-output"]
    assert b"O'Zyx" in storable(notebook)
