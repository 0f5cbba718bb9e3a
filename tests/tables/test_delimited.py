import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from kit.errors import KitError
from kit.tables.read import has_names, parse_table, read_table

CLEAN = "id,height,city\n1,1.75,Zürich\n2,,New York\n3,-0.125,Oslo\n"
TABLE = {"id": [1, 2, 3], "height": [1.75, None, -0.125], "city": ["Zürich", "New York", "Oslo"]}


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        path = tmp_path / "data.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_table(path, **options)

    return read


SAVED_AS = {
    "clean": CLEAN,
    "no final newline": CLEAN.rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": CLEAN.replace("1.75", '"1,75"').replace("-0.125", '"-0,125"'),
    "byte-order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n  \n"),
    "rows of delimiters": CLEAN.replace("\n", "\n,,\n"),
    "title": "Heights\nExported, 2024\n\n" + CLEAN,
    "wide title": "Heights, by city, by id, in full\n" + CLEAN,
    "padded title": "Heights,,\n,,\n" + CLEAN,
    "line end in a name": CLEAN.replace("height", '"height\n"'),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "comment": "# made today\n" + CLEAN,
    "spaces": CLEAN.replace(",", " , ").replace("New York", '"New York"'),
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "trailing delimiters below the header": CLEAN.replace("\n", ",\n").replace("city,", "city"),
    "NA": CLEAN.replace(",,", ",NA,"),
    "question mark": CLEAN.replace(",,", ", ?,"),
    "index": ",id,height,city\n7,1,1.75,Zürich\n0,2,,New York\n4,3,-0.125,Oslo\n",
    "aligned": 'id  height  city\n 1    1.75  Zürich\n 2      NA  "New York"\n 3  -0.125  Oslo \n',
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_every_form_gives_the_clean_table(read, form):
    table = read(SAVED_AS[form])
    assert list(table.to_pydict().items()) == list(TABLE.items())
    assert [str(kind) for kind in table.schema.types] == ["int64", "double", "string"]
    assert has_names(table)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("p\n0,5\n0,25\n", {"p": [0.5, 0.25]}),
        ("a;b\n1,234;2,5\n", {"a": [1.234], "b": [2.5]}),
        ("a,b\n1.234,2\n", {"a": [1.234], "b": [2]}),
        ("p\n0.5\n\n0.25\n", {"p": [0.5, None, 0.25]}),
        ("id\n007\n7\n", {"id": ["007", "7"]}),
        ("month\n01\n12\n", {"month": [1, 12]}),
        ("a,b\n9007199254740993,18446744073709551615\n,1\n", {"a": [2**53 + 1, None], "b": [2**64 - 1, 1]}),
        ("id\n99999999999999999998\n99999999999999999999\n", {"id": ["9" * 19 + "8", "9" * 20]}),
        ("a,b\nTrue,2024-01-31\nFALSE,2024-02-01\n", {"a": [True, False], "b": ["2024-01-31", "2024-02-01"]}),
        ("a,b\n" + "1,\n" * 9 + "1,12:30\n", {"a": [1] * 10, "b": [None] * 9 + ["12:30"]}),
        ("doors\n2\n4\n5more\n5more\n", {"doors": ["2", "4", "5more", "5more"]}),
        ("host\n10.100.200.100\n", {"host": ["10.100.200.100"]}),
        ("city\nNew York\nLos Angeles\n", {"city": ["New York", "Los Angeles"]}),
        ('a,b\n1,"two\nlines"\n', {"a": [1], "b": ["two\nlines"]}),
        ("a,b\n1,\n,\n,2\n", {"a": [1, None, None], "b": [None, None, 2]}),
        ("id,0,1\na,0.5,0.5\n", {"id": ["a"], "0": [0.5], "1": [0.5]}),
        ("name,2019,2020\na,1.5,2.5\n", {"name": ["a"], "2019": [1.5], "2020": [2.5]}),
        (b"name\nN7\xe4\nN7\xe6\nN7\xc3\xa4\n", {"name": [r"N7\xe4", r"N7\xe6", "N7ä"]}),
    ],
)
def test_values(read, text, expected):
    table = read(text)
    assert table.to_pydict() == expected
    assert has_names(table)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1.5,a\n2.5,b\n", {"C1": [1.5, 2.5], "C2": ["a", "b"]}),
        ("a,NA\nb,1\n", {"C1": ["a", "b"], "C2": [None, 1]}),
        ("a,,\nb,1,2\nc,3,4\n", {"C1": ["a", "b", "c"], "C2": [None, 1, 3], "C3": [None, 2, 4]}),
        (",1.0\n3.5,1.0\n,\n", {"C1": [None, 3.5, None], "C2": [1.0, 1.0, None]}),
        ("cat\ndog\ncat\n", {"C1": ["cat", "dog", "cat"]}),
        ("0\n1\n0\n", {"C1": [0, 1, 0]}),
        ("\n0.5\n", {"C1": [None, 0.5]}),
        ("# a b\n0.5 1.5\n2.5 3.5\n", {"C1": [0.5, 2.5], "C2": [1.5, 3.5]}),
        ("0,1\n0.25,0.75\n", {"0": [0.25], "1": [0.75]}),
        ("0\n0.25\n1.0\n", {"0": [0.25, 1.0]}),
        (",0\n0,1\n1,0\n", {"0": [1, 0]}),
    ],
)
def test_columns_without_names(read, text, expected):
    table = read(text)
    assert table.to_pydict() == expected
    assert not has_names(table)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a;b\n1;2\n1,234;3\n", "line 3, column 'a': '1,234' may be a fraction or the whole number 1234"),
        ("a;b\n1.234;2,5\n", "line 2, column 'a': '1.234' may be a fraction"),
        ('a,b\n"1,234",2.5\n', "'1,234' may be a fraction"),
        ('a\n"1,234.5"\n12\n', "line 2, column 'a': '1,234.5' is not a plain number"),
        ("a,b\n$5,1\n$6,2\n", r"'\$5' is not a plain number"),
        ("Title\n\na,b\n1,2\n\n3,oops\n5,6\n", "line 6, column 'b': 'oops' stands among numbers"),
        ("a\n" + "1\n" * 5000 + "0x10\n", "line 5002, column 'a': '0x10' stands among numbers"),
        ("a,b\n1,2\na,b\n3,4\n", "line 3, column 'a': 'a' stands among numbers"),
        ("a\n0.5\n9007199254740993\n", "line 3.*too large to stay exact"),
        ("a,a \n1,2\n", "2 columns are named 'a'"),
        ("a,b\n1,2\n3\n4,5\n", r"line 3 \('3'\) does not fit"),
        ("a,b\n1,2,3\n4,5,6\n", r"line 1 \('a,b'\) does not fit"),
        ('x\n"1",0\n"2",1\n', r"line 1 \('x'\) does not fit"),
        ("a,b\nu,v,w\nx,y,z\n", "line 1 .* does not fit"),
        ("0.5,0.5\n0.1\n0.2\n0.3\n", "line 1, column 'C1': '0.5,0.5' stands among numbers"),
        ('a,b\n1,"open\n2,x\n', "line 2 has an unclosed quote"),
        ("0,5\n0,25\n", "line 1: '0,5' may be one number with a decimal comma, or two"),
        ("0\n0.5\n0.25\n", "line 1 may be a header or data"),
        ("0,1,2\n4,5,6\n", "line 1 may be a header or data"),
        ("3,7\n0.5,0.5\n", "line 1 may be a header or data"),
        ("oops,1.5\n1,2.5\n", "line 1 may be a header or data"),
        ("0.5\r\n0.25\r\n\r\n", "line 3 is blank"),
        ("a,b\n", "a header and no rows"),
        ("\n\n", "empty"),
        (CLEAN.encode("utf-16"), "UTF-16"),
    ],
    ids=lambda value: repr(value[:30]),
)
def test_doubt_is_refused_with_its_cause(read, text, message):
    with pytest.raises(KitError, match=rf"data\.csv: .*{message}"):
        read(text)


def test_identifiers_stay_as_written(read):
    table = read("A,b,c,d\n007,NA,1.10,5\n08,DE,1.1,6\n", identifiers=["a", "b", "c", "d"])
    assert table.to_pydict() == {"A": ["007", "08"], "b": ["NA", "DE"], "c": ["1.10", "1.1"], "d": [5, 6]}


@given(st.lists(st.floats(allow_nan=False), min_size=1), st.sampled_from([",.", ";,", "\t."]))
def test_floats_are_exact(values, marks):
    delimiter, point = marks
    values = [0.5, *values]
    lines = [f"n{delimiter}x", *(f"1{delimiter}{repr(value).replace('.', point)}" for value in values)]
    assert parse_table("\n".join(lines).encode())["x"].to_pylist() == values


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*'0017,,;\t \n\n\r".-ae#é\x1f', "NA", "true"]), max_size=25))
@example(["a", "\n", "1", "\x1f", "2"])
def test_any_text_gives_a_table_or_a_message(pieces):
    try:
        table = parse_table("".join(pieces).encode())
    except KitError as error:
        assert "line ?" not in str(error)
    else:
        table.validate(full=True)
