"""CSV as people save it: dialects, titles, headers, bad rows, several files, and what is written."""

import csv
import gzip
import io
import json
from decimal import Decimal

import pyarrow.parquet
import pytest
from harness import public_data

CUT = ["--workers", "2", "--split-bytes", "5"]
CLEAN = "id,name,price\n1,nut,1.50\n2,bolt,1204.25\n"


def copy(sluice, content, *options, **read):
    sluice.write("in.csv", content)
    return sluice.csv({"path": "in.csv", **read}, [], *options)


def workflow(read, **more):
    return {"datasets": {"result": {"read": read, "write": "out/result.csv"}}, **more}


def run_with_rejects(sluice, read, *options):
    sluice.run(workflow(read, rejects={"write": "rejects.jsonl", "max": "100%"}), *options)
    return sluice.read("out/result.csv"), [json.loads(line) for line in sluice.read("rejects.jsonl").splitlines()]


def rows_of(text):
    return list(csv.reader(io.StringIO(text, newline="")))


SAVED_AS = {
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "comma and space": 'id, name, price\n1, "nut", 1.50\n2, bolt, "1,204.25"\n',
    "old Mac": CLEAN.replace("\n", "\r"),
    "doubled returns": CLEAN.replace("\n", "\r\r\n"),
    "German spreadsheet": "\ufeffsep=;\r\nid;name;price\r\n1;nut;1,50\r\n2;bolt;1.204,25\r\n;;\r\n",
    "French thousands": "id;name;price\n1;nut;1,50\n2;bolt;1\u202f204,25",
    "Swiss thousands": "id;name;price\n1;nut;1.50\n2;bolt;1'204.25\n",
    "quoted throughout": '"id","name","price"\n"1","nut","1.50"\n"","",""\n"2","bolt" ,"1204.25"\n',
    "title with a comma": "Stock, March\n\n" + CLEAN.replace(",", ";"),
    "title block": "Stock report,,\nExported:,2025-03-01,\n,,\n" + CLEAN,
    "comment lines": "# stock\n# do not edit\n" + CLEAN,
    "lines of spaces": "\n" + CLEAN.replace("\n2", "\n  \n2") + "\n\n",
    "final delimiters": CLEAN.replace("\n", ",,\n"),
    "final delimiters in rows": CLEAN.replace("0\n", "0,\n").replace("5\n", "5,\n"),
    "spaces in the header": CLEAN.replace("id,name,price", " id ,name , price"),
}


@pytest.mark.parametrize("name", SAVED_AS)
def test_a_saved_file_reads_as_the_clean_one(sluice, name):
    assert copy(sluice, SAVED_AS[name], *CUT) == CLEAN


@pytest.mark.parametrize(
    ("content", "read", "expected"),
    [
        ("a,b\n'x, y','it''s'\n", {"quote": "'"}, 'a,b\n"x, y",it\'s\n'),
        ('a,b\n"x,y"\n', {"quote": "none"}, 'a,b\n"""x","y"""\n'),
        ('a,b\n"x\\"y\\\\",C:\\dir\\,z\n', {"escape": "\\"}, 'a,b\n"x""y\\","C:\\dir,z"\n'),
        ('a||b\nx|y||"1||2"\n', {"delimiter": "||"}, "a,b\nx|y,1||2\n"),
        ("a;b\nx;y\n", {"delimiter": ","}, "a;b\nx;y\n"),
        ("x,y\na,b\n1,2\n", {"skip": 1}, "a,b\n1,2\n"),
        ("1,x\n2,y\n", {"header": False}, "column0,column1\n1,x\n2,y\n"),
        ("1,x\n", {"header": False, "columns": {"n": "double", "s": "text"}}, "n,s\n1.0,x\n"),
        ('a,b\nNA,"NA"\n2,NULL\n', {"nulls": ["NA", "NULL"]}, "a,b\n,NA\n2,\n"),
        ("a,b\n1,2\n,\n\n3,4\n", {"empty_rows": "keep"}, "a,b\n1,2\n,\n,\n3,4\n"),
        ("a;b\n1.234;x\n", {"decimal": ","}, "a,b\n1234,x\n"),
        ("a,b\n03/04/25,2025-01-02\n", {"date_format": "%m/%d/%y"}, "a,b\n2025-03-04,2025-01-02\n"),
        ("Item,,Amounts\nid,name,price\n1,nut,2.50\n", {"skip": 1}, "id,name,price\n1,nut,2.50\n"),
        ("a,,c\nx,y,z\n1,y,2\n", {"header": True}, "a,column1,c\nx,y,z\n1,y,2\n"),
        ("a\n1\n\n3\n", {}, "a\n1\n\n3\n"),
        ("price\n1,5\n2,75\n", {}, "price\n1.5\n2.75\n"),
        ('a,b\n27" screen,5\'11"\n', {}, 'a,b\n"27"" screen","5\'11"""\n'),
        ("a,,A,a_1,\nv,w,x,y,z\n", {}, "a,column1,A_2,a_1,column4\nv,w,x,y,z\n"),
        (",name,city\na,Ann,Rome\n", {}, "column0,name,city\na,Ann,Rome\n"),
        ("id,tags\n1,a;b;c\n2,d;e;f\n", {}, "id,tags\n1,a;b;c\n2,d;e;f\n"),
        ("country,2020,2021\nSE,1,2\n", {}, "country,2020,2021\nSE,1,2\n"),
        (CLEAN + "Total,,1205.75\n\n", {"total_row": "skip"}, CLEAN),
        (CLEAN + "Total,,1205.75", {"total_row": "keep"}, CLEAN + "Total,,1205.75\n"),
        (CLEAN * 2, {}, CLEAN + CLEAN.split("\n", 1)[1]),
        (("\ufeff" + CLEAN.replace("\n", "\r\n")) * 2, {}, CLEAN + CLEAN.split("\n", 1)[1]),
        ('\ufeff"id","n"\n1,2.0\n' * 2 + "id,n", {"repeated_header": "skip"}, "id,n\n1,2.0\n1,2.0\nid,n\n"),
        (CLEAN * 2, {"repeated_header": "keep"}, CLEAN * 2),
        ("name,city\nAnn,Rome\n" * 2, {"repeated_header": "skip"}, "name,city\nAnn,Rome\nAnn,Rome\n"),
        (CLEAN.replace("\n", "\n,,EUR\n", 1), {"units_row": "skip"}, CLEAN),
        (CLEAN, {"units_row": "skip"}, CLEAN),
        ("a,b\n[m/s],(kg)\n1,2\n", {"units_row": "keep"}, "a,b\n[m/s],(kg)\n1,2\n"),
        ("a,b\n,(300)\n1,2\n", {}, "a,b\n,(300)\n1,2\n"),
        ("a,b\n,-\n1,2\n", {"nulls": ["-"]}, "a,b\n,\n1,2\n"),
        ("word\na\nword\n", {}, "word\na\nword\n"),
        ("a,b\nb,a\na,b\n", {}, "a,b\nb,a\na,b\n"),
        ("a,b\n", {}, "a,b\n"),
        ("", {"columns": {"a": "int"}}, "a\n"),
    ],
)
def test_options_and_odd_shapes(sluice, content, read, expected):
    assert copy(sluice, content, *CUT, **read) == expected


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("1,nut\n2,bolt\n", ["in.csv:1", "header: false"]),
        ("name\nSmith, John\nDoe, Jane\n", ["in.csv:2", "delimiter"]),
        (CLEAN + "Total,,1205.75", ["in.csv:4", "total_row"]),
        ("name,city\nAnn,Rome\n" * 2, ["in.csv:3", "repeated_header"]),
        (CLEAN.replace("\n", "\n,,$\n", 1), ["in.csv:2", "units_row"]),
        ("a,b\n1,2,3\n4,5,6\n", ["in.csv:2", "3 fields"]),
        ('a,b\n1,"x\\"y"\n', ["in.csv:2", "escape"]),
        ("a,b\n1,2\n".encode("utf-16"), ["in.csv", "encoding: utf-16"]),
        ("Item,,Amounts\nid,name,price\n1,nut,2.50\n", ["in.csv:2", "second row of the header", "skip"]),
        (",".join(["c"] * 50_001) + "\n", ["limit of 50000"]),
    ],
    ids=range(10),
)
def test_what_is_unclear_is_refused_with_its_cause(sluice, content, words):
    sluice.write("in.csv", content)
    done = sluice.command("copy", "in.csv", "out.csv")
    assert done.returncode != 0
    assert all(word in done.stderr for word in words), done.stderr


def test_a_row_past_the_limit_is_refused_and_one_below_it_is_read(sluice):
    long_row = '1,"' + "x,\n" * 1_000_000 + '"\n'
    assert copy(sluice, "a,b\n" + long_row + "2,y\n", "--split-bytes", "700000") == "a,b\n" + long_row + "2,y\n"
    sluice.write("in.csv.gz", gzip.compress(b'a,b\n1,x\n2,"' + b"x" * (65 << 20), compresslevel=1))
    message = sluice.command("copy", "in.csv.gz", "out.csv").stderr
    assert "in.csv.gz:3" in message
    assert "64 MB" in message


def test_a_late_value_in_an_unnamed_column_is_kept(sluice):
    rows = "1,2,\n" * 100 + "3,4,x\n"
    assert copy(sluice, "a,b,\n" + rows) == "a,b,column2\n" + rows


def test_skipped_lines_are_counted_once_and_guesses_are_shown(sluice):
    sluice.write("in.csv", "Stock\n\nid;price\n1;1,50\n;\n\n2;2,50\n")
    summary = sluice.command("run", sluice.write("job.yaml", workflow("in.csv")), *CUT).stderr
    assert any("title lines skipped" in line and "1" in line for line in summary.splitlines()), summary
    assert any("empty rows skipped" in line and "3" in line for line in summary.splitlines()), summary
    done = sluice.command("preview", "job.yaml", "result")
    for guess in ['delimiter ";"', "1 title line", "decimal commas"]:
        assert guess in done.stdout + done.stderr


@pytest.mark.parametrize("options", [[], CUT])
def test_each_bad_row_is_rejected_by_its_line(sluice, options):
    sluice.write("in.csv", b'a,b\r\n1,"two\nlines"\r\n2\r\n3,"open\r\n4,"ok"\r\nx,y\r\n6,\xff\r\n7,"end')
    written, rejects = run_with_rejects(sluice, {"path": "in.csv", "columns": {"a": "int"}}, *options)
    assert written == 'a,b\n1,"two\nlines"\n4,ok\n'
    found = sorted((reject["line"], reject["column"] or "", reject["raw"]) for reject in rejects)
    assert found == [(4, "", "2"), (5, "b", '3,"open'), (7, "a", "x,y"), (8, "b", "6,\\xff"), (9, "b", '7,"end')]


def test_files_are_matched_by_name_whatever_their_dialect(sluice):
    for index in range(100):
        sluice.write(f"in/{index:03}.csv", f"id,name\n{index},x\n")
    sluice.write("in/001.csv", "Title\n\nNAME ;Id;late\r\nx;1;b\r\n")
    sluice.write("in/002.csv", "")
    sluice.write("in/098.csv", "later,id\n2.5,98\n")
    rows = rows_of(sluice.csv("in/*.csv", [], "--workers", "3"))
    assert rows[:3] == [["id", "name", "late", "later"], ["0", "x", "", ""], ["1", "x", "b", ""]]
    assert rows[-2] == ["98", "", "", "2.5"]
    assert len(rows) == 100


@pytest.mark.parametrize(
    ("write", "expected"),
    [
        ({}, 's,n\n"a,b",-1.50\n"",\n,2.00\n=1+1,0.00\nNA,3.00\n'),
        ({"header": False, "delimiter": ";", "decimal": ","}, 'a,b;-1,50\n"";\n;2,00\n=1+1;0,00\nNA;3,00\n'),
        ({"nulls": "NA", "decimal": ","}, 's,n\n"a,b","-1,50"\n"",NA\nNA,"2,00"\n=1+1,"0,00"\n"NA","3,00"\n'),
        ({"spreadsheet": True}, '\ufeffs,n\n"a,b",-1.50\n"",\n,2.00\n"\'=1+1",0.00\nNA,3.00\n'),
    ],
)
def test_options_of_the_writer(sluice, write, expected):
    sluice.write("in.csv", 's,n\n"a,b",-1.50\n"",\n,2.00\n=1+1,0.00\nNA,3.00\n')
    sluice.run({"datasets": {"result": {"read": "in.csv", "write": {"path": "out.csv", **write}}}})
    assert sluice.read("out.csv") == expected


def test_csv_spectrum(sluice):
    folder = public_data("csv-spectrum")
    # The expected rows of location_coordinates differ from its CSV upstream.
    paths = [path for path in sorted(folder.glob("csvs/*.csv")) if path.stem != "location_coordinates"]
    assert len(paths) == 11
    for path in paths:
        expected = json.loads((folder / "json" / f"{path.stem}.json").read_text())
        assert list(csv.DictReader(io.StringIO(sluice.csv(str(path)), newline=""))) == expected, path.name


def test_public_dialects(sluice):
    folder = public_data("csv-dialects")
    for name, facts in json.loads((folder / "manifest.json").read_text()).items():
        read = {"path": str(folder / "polluted" / f"{name}.csv")}
        read |= {key: facts[key] for key in ["quote", "escape", "header"] if key in facts}
        if facts.get("delimiter") == " ":
            read["delimiter"] = " "
        if not facts["encoding"].startswith("utf-8"):
            read["encoding"] = facts["encoding"].replace("latin-1", "latin1")
        written, rejects = run_with_rejects(sluice, read, "--split-bytes", "300")
        clean = rows_of((folder / "clean" / f"{name}.csv").read_bytes().decode())
        assert rows_of(written)[0 if facts.get("header", True) else 1 :] == clean, name
        # The header and one row of two lines stand above each damaged row.
        lines = [facts["bad_data_row"] + 2] if "bad_data_row" in facts else []
        assert [reject["line"] for reject in rejects] == lines, name


def test_ourairports_become_parquet_with_no_value_changed(sluice):
    for path in sorted(public_data("ourairports").glob("*.csv")):
        sluice.run({"datasets": {"result": {"read": str(path), "write": "out.parquet"}}})
        table = pyarrow.parquet.read_table(sluice.folder / "out.parquet")
        header, *rows = rows_of(path.read_bytes().decode())
        assert table.column_names == header
        assert str(table["id"].type) == "int64"
        for name, texts in zip(header, zip(*rows, strict=True), strict=True):
            for text, value in zip(texts, table[name].to_pylist(), strict=True):
                if isinstance(value, float | Decimal):
                    assert Decimal(str(value)) == Decimal(text), (path.name, name)
                else:
                    assert ("" if value is None else str(value)) == text, (path.name, name)


def test_the_instruction_set_can_be_capped(sluice):
    for name in ["avx2", "baseline"]:
        sluice.env["SLUICE_SIMD"] = name
        assert copy(sluice, SAVED_AS["German spreadsheet"]) == CLEAN
    sluice.env["SLUICE_SIMD"] = "mmx"
    assert "SLUICE_SIMD" in sluice.fail(workflow("in.csv"), status=2)


@pytest.mark.parametrize("instructions", ["", "avx2", "baseline"])
def test_doubled_quotes_at_every_place_of_a_long_field(sluice, instructions):
    texts = ["x" * before + '"' * quotes + "y" * after for before in range(140) for quotes, after in [(1, 0), (3, 70)]]
    sluice.write("in.csv", "s\n" + "".join('"' + text.replace('"', '""') + '"\n' for text in texts))
    sluice.env |= {"SLUICE_SIMD": instructions} if instructions else {}
    assert [row["s"] for row in sluice.records("in.csv")] == texts


def test_repeated_headers_are_counted_and_leave_the_types(sluice):
    sluice.write("in.csv", CLEAN * 3000)
    steps = [{"aggregate": {"values": {"total": "sum(price)"}}}]
    summary = sluice.run({"datasets": {"result": {"read": "in.csv", "steps": steps, "write": "out.csv"}}})
    assert sluice.read("out.csv") == "total\n3617250.00\n"
    assert summary["counters"]["repeated headers skipped"] == 2999
