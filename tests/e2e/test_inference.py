"""The types that text gets when none is declared, and what a late value does to them."""

import json

import pyarrow.parquet
import pytest

# Values, then the type and the values that a CSV target gets, if they differ.
COLUMNS = [
    ("1 -20 9223372036854775807", "int64"),
    ("1 007", "string"),
    ("+4915112345678 4915112345678", "string"),
    ("1e5 2E10", "string"),
    ("-0 1", "string"),
    ("1. 2.", "string"),
    ("NA 1", "string"),
    ("Nan Inf", "string"),
    ("yes no", "string"),
    ("10:15 2:1", "string"),
    ("1,2 3,4", "string"),
    ("192.168.100.200 10.100.200.123", "string"),
    ("03/04/2025 05/04/2025", "string"),
    ("25/04/25 26/04/25", "string"),
    ("2025-02-28 2025-02-30", "string"),
    ("2025-04-03T10:00:00Z 2025-04-03T10:00:00", "string"),
    (f"{'9' * 39} 1", "string"),
    ("89440000000000000011 1", "decimal128(38, 0)"),
    ("1.50 -0.25", "decimal128(18, 2)"),
    ("1,234,567 12", "int64", "1234567 12"),
    ("2 2.75 1e-05 nan", "double", "2.0 2.75 1e-05 nan"),
    ("0.30000000000000004 1.5", "double"),
    ("9007199254740993 1.5", "decimal128(18, 1)", "9007199254740993.0 1.5"),
    ("0.12345678901234567891 1.5", "decimal128(38, 20)", "0.12345678901234567891 1.50000000000000000000"),
    ("TRUE false", "bool", "true false"),
    ("2024-02-29 0001-01-01", "date32[day]"),
    ("3/4/2025 12/25/2025", "date32[day]", "2025-03-04 2025-12-25"),
    ("03.04.2025 05.04.2025", "date32[day]", "2025-04-03 2025-04-05"),
    ("3-Apr-2025 25-DEC-2025", "date32[day]", "2025-04-03 2025-12-25"),
    ("10:15:00 23:59:59.5", "time64[us]"),
]


def test_no_guess_loses_information(sluice):
    def columns_of(values):
        return [[f'"{value}"' if "," in value else value for value in words.split()] for words in values]

    def table(columns):
        lines = [[f"c{index}" for index in range(len(columns))]]
        lines += [[column[row % len(column)] for column in columns] for row in range(4)]
        return "".join(",".join(line) + "\n" for line in lines)

    sluice.write("in.csv", table(columns_of(case[0] for case in COLUMNS)))
    sluice.run({"datasets": {"result": {"read": "in.csv", "write": ["out.csv", "out.parquet"]}}})
    types = pyarrow.parquet.read_schema(sluice.folder / "out.parquet").types
    assert [(case[0], str(found)) for case, found in zip(COLUMNS, types, strict=True)] == [case[:2] for case in COLUMNS]
    assert sluice.read("out.csv") == table(columns_of(case[2] if len(case) > 2 else case[0] for case in COLUMNS))


def test_a_declared_type_takes_the_usual_spellings(sluice):
    sluice.write("in.csv", 'b,n,d,t\nYes,007,20250403,"Apr 3, 2025 2:30 PM"\nn," 1,200 ",20251225,""\n')
    columns = {"b": "bool", "n": "int", "d": "date", "t": "timestamp"}
    expected = "b,n,d,t\ntrue,7,2025-04-03,2025-04-03 14:30:00\nfalse,1200,2025-12-25,\n"
    assert sluice.csv({"path": "in.csv", "columns": columns}) == expected


def test_ambiguous_numbers_name_the_option(sluice):
    sluice.write("in.csv", "item;kg\nnut;1.234\nbolt;950\n")
    for read in ["in.csv", {"path": "in.csv", "columns": {"kg": "double"}}]:
        steps = [{"aggregate": {"values": {"kg": "sum(kg)"}}}]
        message = sluice.fail({"datasets": {"result": {"read": read, "steps": steps, "write": "out.csv"}}}, status=2)
        assert 'decimal: ","' in message


def with_late_rows(usual, *late):
    """A file too large to sample whole, with rows between the places that are sampled."""
    gap = (usual + "\n") * (1_600_000 // (len(usual) + 1) // (len(late) + 1))
    return "k,v\n" + gap + "".join(row + "\n" + gap for row in late) + gap * 5


@pytest.mark.parametrize(
    ("usual", "late", "expected"),
    [
        ("0,2", ["1,2.75", "2,89440000000000000011"], "1,2.75\n2,89440000000000000011.00\n"),
        ("0,2", ["1,2.5", "2,007"], "1,2.5\n2,007\n"),
        ("0,1.50", ["1,1e5", "2,3"], "1,100000.0\n2,3.0\n"),
        ("0,2025-04-03", ["1,2025-04-03 10:00"], "1,2025-04-03 10:00:00\n"),
        ("0,03/04/2025", ["1,25/04/2025"], "1,2025-04-25\n"),
        ("0,", ["1,TRUE"], "1,true\n"),
    ],
)
def test_late_values_widen_in_any_order(sluice, usual, late, expected):
    for rows, options in [(late, []), (late[::-1], ["--workers", "3", "--split-bytes", "300000"])]:
        sluice.write("in.csv", with_late_rows(usual, *rows))
        assert sluice.csv("in.csv", [{"filter": "k > 0"}, {"sort": ["k"]}], *options) == "k,v\n" + expected


@pytest.mark.parametrize("sampled", [False, True])
def test_text_is_a_bad_row_where_a_number_is_needed(sluice, sampled):
    content = "k,v\n1,n/a\n0,2\n0,2\n" if sampled else with_late_rows("0,2", "1,n/a")
    sluice.write("in.csv", content)
    steps = [{"aggregate": {"values": {"v": "sum(v)"}}}]
    datasets = {"result": {"read": "in.csv", "steps": steps, "write": "out.csv"}}
    sluice.run({"datasets": datasets, "rejects": {"write": "rejects.jsonl", "max": 1}})
    lines = content.splitlines()
    assert sluice.read("out.csv") == f"v\n{2 * (len(lines) - 2)}\n"
    reject = json.loads(sluice.read("rejects.jsonl"))
    assert (reject["line"], reject["column"], reject["raw"]) == (lines.index("1,n/a") + 1, "v", "1,n/a")
