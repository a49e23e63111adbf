"""Reading files: paths, globs, folders, key=value folders, compression and encodings."""

import gzip
import io
import json
import os
import random

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import CUTS


def zstd(data):
    return pa.compress(data, "zstd", asbytes=True)


def job(read, **more):
    return {"datasets": {"result": {"read": read, "write": "out/result.csv"}}} | more


def write_numbered(sluice, *names):
    for number, name in enumerate(names, 1):
        sluice.write(name, f"n\n{number}\n")


@pytest.mark.parametrize(
    ("read", "numbers"),
    [
        ("in/day*.csv", "12"),
        ("in/day?.csv", "1"),
        ("in/day[0-9][0-9].csv", "2"),
        ("in/**/*.csv", "1234"),
        ("in/*/*.csv", "3"),
        ("in/**/b/*", "4"),
        ("in", "1234"),
        ("in/x/", "34"),
        (["in/x/a.csv", "in/day*.csv"], "312"),
        ({"path": ["in/day10.csv", "./in/../in/day2.csv"]}, "21"),
    ],
)
def test_paths_and_their_order(sluice, read, numbers):
    names = ["day2.csv", "day10.csv", "x/a.csv", "x/b/c.csv", ".hidden.csv", "_temporary/d.csv", "x/_SUCCESS"]
    write_numbered(sluice, *(f"in/{name}" for name in names))
    assert sluice.csv(read).split() == ["n", *numbers]


def test_a_name_with_glob_characters_is_taken_as_it_stands(sluice):
    write_numbered(sluice, "in [1]/a[1].csv", "in [1]/a1.csv", "in 1/a1.csv", "what?.csv", "whats.csv")
    assert sluice.csv("in [1]/a[1].csv") == "n\n1\n"
    assert sluice.csv("in [1]/*.csv").split() == ["n", "2", "1"]
    assert sluice.csv("what?.csv") == "n\n4\n"


def test_links_are_followed_but_not_in_a_circle(sluice):
    write_numbered(sluice, "in/a.csv", "elsewhere/b.csv")
    (sluice.folder / "in/again").symlink_to(".")
    (sluice.folder / "in/more").symlink_to("../elsewhere")
    assert sluice.csv("in/") == "n\n1\n2\n"


def test_a_folder_may_hold_notes_and_they_are_counted(sluice):
    write_numbered(sluice, "in/a.CSV", "in/README.md", "in/notes.txt")
    done = sluice.command("run", sluice.write("job.yaml", job("in")))
    assert sluice.read("out/result.csv") == "n\n1\n"
    assert "files of another kind skipped" in done.stderr + done.stdout


@pytest.mark.parametrize(
    ("read", "words"),
    [
        ("in/*.parquet", ["no file matches", "in/*.parquet"]),
        ("in/missing.csv", ["in/missing.csv"]),
        ("empty/", ["empty holds no files"]),
        ("in/c.dat", ["c.dat", "'format'"]),
        ("in/", ["a.csv", "b.tsv", "differ in format"]),
        ("https://example.invalid/a.csv", ["https://", "not supported"]),
        ({"path": "in/a.csv", "delimeter": ";"}, ["did you mean 'delimiter'"]),
        ({"path": "in/a.csv", "encoding": "klingon"}, ["unknown encoding"]),
        ({"path": "in/a.csv", "encoding": "ascii//IGNORE"}, ["unknown encoding"]),
        ({"path": "in/a.csv", "format": "cvs"}, ["'format' cannot be 'cvs'"]),
    ],
)
def test_mistakes_say_what_is_wrong(sluice, read, words):
    write_numbered(sluice, "in/a.csv", "in/b.tsv", "in/c.dat")
    (sluice.folder / "empty").mkdir()
    message = sluice.fail(job(read), status=2)
    assert [word for word in words if word not in message] == []
    assert not (sluice.folder / "out").exists()


def test_a_pipe_is_refused_and_not_waited_for(sluice):
    os.mkfifo(sluice.folder / "in.csv")
    done = sluice.command("run", sluice.write("job.yaml", job("in.csv")))
    assert done.returncode != 0
    assert "is a pipe" in done.stderr


def test_a_decimal_type_inside_braces(sluice):
    sluice.write("in.csv", "a,b\n1.5,2\n")
    read = "{path: in.csv, columns: {a: decimal(10,2), b: decimal(4, 1)}}"
    sluice.run(f"datasets:\n  result:\n    read: {read}\n    write: out.csv\n")
    assert sluice.read("out.csv") == "a,b\n1.50,2.0\n"


@pytest.mark.parametrize("cuts", CUTS, ids=" ".join)
def test_many_files_at_any_cut_with_their_rejects(sluice, cuts):
    sluice.write("in/1.csv", 'n,s\n1,"a\n2,b"\n')
    sluice.write("in/2.csv", "n,s\n")
    sluice.write("in/3.csv.gz", gzip.compress(b"n,s\n3,c\nx,d\n"))
    sluice.write("in/4.csv", "")
    sluice.write("in/5.csv", 's,n\n"e\nf,7\n",5\ng,y\nh,6')
    read = {"path": "in/", "columns": {"n": "int"}}
    sluice.run(job(read, rejects={"write": "rejects.jsonl", "max": "100%"}), *cuts)
    assert sluice.read("out/result.csv") == 'n,s\n1,"a\n2,b"\n3,c\n5,"e\nf,7\n"\n6,h\n'
    rejects = [json.loads(line) for line in sluice.read("rejects.jsonl").splitlines()]
    assert [(os.path.basename(row["file"]), row["line"], row["raw"]) for row in rejects] == [
        ("3.csv.gz", 3, "x,d"),
        ("5.csv", 5, "g,y"),
    ]


def test_folder_names_become_typed_columns(sluice):
    sluice.write("in/year=2024/code=007/day=2024-01-31/a.csv", "n\n1\n")
    sluice.write("in/year=2025/code=12/day=__HIVE_DEFAULT_PARTITION__/a.csv", "n\n2\n")
    steps = [{"derive": {"year": "year + 1", "day": "day + 1"}}]
    assert sluice.csv("in", steps) == "n,year,code,day\n1,2025,007,2024-02-01\n2,2026,12,\n"
    assert sluice.csv({"path": "in", "columns": {"code": "int"}}, [{"select": ["code"]}]) == "code\n7\n12\n"
    assert sluice.csv("in/year=2024/code=007") == "n,day\n1,2024-01-31\n"


@pytest.mark.parametrize("cuts", [[], ["--split-bytes", "3"]], ids=" ".join)
def test_partitions_that_a_filter_rules_out_are_not_read(sluice, cuts):
    sluice.write("in/year=2023/a.csv", "n\n1\n")
    sluice.write("in/year=2024/a.csv", "n\n2\n3,too,many\n")
    sluice.write("in/year=2025/a.csv", "n\n4\n5\n")
    steps = [{"filter": "year <> 2024 and n <> 5"}]
    assert sluice.csv("in", steps, *cuts) == "n,year\n1,2023\n4,2025\n"
    assert "year=2024" in sluice.fail(job("in"))


def test_partitions_written_by_duckdb(sluice):
    rows = "select * from (values (1, 'a b'), (2, 'n/s'), (3, '5%')) t(n, k)"
    for folder, more in [("apart", ""), ("twice", ", write_partition_columns")]:
        duckdb.sql(f"copy ({rows}) to '{sluice.folder / folder}' (format parquet, partition_by k{more})")
        assert sluice.csv(folder, [{"sort": ["n"]}]) == "n,k\n1,a b\n2,n/s\n3,5%\n"


@pytest.fixture(scope="module")
def long_text():
    numbers = random.Random(1)
    return b"n,s\n" + b"".join(b"%d,x%x\n" % (i, numbers.getrandbits(64)) for i in range(200_000))


@pytest.mark.parametrize(
    ("name", "compress"), [("in.CSV.GZ", lambda data: gzip.compress(data, 1)), ("in.csv.zst", zstd)]
)
def test_compressed_input(sluice, long_text, name, compress):
    members = [long_text[:5], b"", long_text[5:3_000_000], long_text[3_000_000:]]
    whole = b"".join(map(compress, members))
    sluice.write(name, whole)
    assert sluice.csv(name, [], "--split-bytes", "100000").encode() == long_text
    for size in [len(whole) - 1, len(whole) - 9, len(whole) // 2, 5]:
        sluice.write(name, whole[:size])
        done = sluice.command("run", sluice.write("job.yaml", job(name)))
        assert done.returncode != 0
        assert f"{name} is cut short" in done.stderr
    assert sluice.read("out/result.csv").encode() == long_text


def test_gzip_with_a_name_padding_or_damage(sluice):
    stored = io.BytesIO()
    with gzip.GzipFile("a long original name.csv", "wb", fileobj=stored) as file:
        file.write(b"n\n1\n")
    whole = stored.getvalue()
    sluice.write("in.csv.gz", whole + bytes(512))
    assert sluice.csv("in.csv.gz") == "n\n1\n"
    wrong_checksum = whole[:-8] + bytes([whole[-8] ^ 1]) + whole[-7:]
    for content, words in [(wrong_checksum, "checksum"), (whole + b"2\n", "other bytes"), (b"n\n1\n", "is not gzip")]:
        sluice.write("in.csv.gz", content)
        done = sluice.command("run", sluice.write("job.yaml", job("in.csv.gz")))
        assert done.returncode != 0
        assert words in done.stderr
    assert sluice.csv({"path": "in.csv.gz", "compression": "none"}) == "n\n1\n"


def test_a_binary_format_inside_gzip(sluice):
    stored = io.BytesIO()
    pq.write_table(pa.table({"n": range(1000)}), stored, row_group_size=100)
    sluice.write("in.parquet.gz", gzip.compress(stored.getvalue()))
    assert sluice.csv("in.parquet.gz").split() == ["n", *map(str, range(1000))]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16le", "shift_jis", "UTF-8"])
def test_encodings(sluice, encoding):
    text = "n,町\n" + "".join(f"{i},東京{i}\n" for i in range(30_000))
    sluice.write("in.csv.gz", gzip.compress(text.encode(encoding), 1))
    assert sluice.csv({"path": "in.csv.gz", "encoding": encoding}) == text


@pytest.mark.parametrize(("content", "encoding"), [(b"s\na\x81\n", "windows-1252"), (b"s\0\n\0a", "utf-16le")])
def test_bytes_that_are_not_of_the_encoding(sluice, content, encoding):
    sluice.write("in.csv", content)
    done = sluice.command("run", sluice.write("job.yaml", job({"path": "in.csv", "encoding": encoding})))
    assert done.returncode != 0
    assert f"is not valid {encoding}" in done.stderr


@pytest.mark.parametrize("cuts", CUTS)
def test_filename_tells_the_file_of_each_row(sluice, cuts):
    sluice.write("in/k=1/a 50%.csv", "n\n1\n2\n")
    sluice.write("in/k=2/b.csv", "n\n3\n")
    assert sluice.records({"path": "in/", "filename": True}, [{"filter": "n > 1"}], *cuts) == [
        {"n": 2, "k": 1, "filename": f"{sluice.folder}/in/k=1/a 50%.csv"},
        {"n": 3, "k": 2, "filename": f"{sluice.folder}/in/k=2/b.csv"},
    ]


def test_filename_does_not_hide_a_column_of_that_name(sluice):
    sluice.write("in.csv", "FileName\na\n")
    assert "of their own" in sluice.command("query", "from read_csv('in.csv', filename = true)").stderr


@pytest.mark.parametrize("name", ["in.csv", "in.jsonl"])
def test_a_column_that_an_empty_file_lacks_is_put_down_to_that(sluice, name):
    sluice.write(name, "")
    dataset = {"read": name, "steps": [{"filter": "n > 0"}], "write": "out.csv"}
    assert f"{name} is empty" in sluice.fail({"datasets": {"rows": dataset}}, status=2)
    assert f"{name} is empty" in sluice.command("query", f"from '{name}'").stderr
