"""JSON Lines and JSON documents, in and out."""

import gzip
import json
import random
from decimal import Decimal

import pyarrow.parquet as pq
import pytest
from harness import CUTS, public_data

ROWS = [{"id": 1, "name": "Zoë"}, {"id": 2, "name": 'a "b"\n'}]
# Well past what is sampled.
FILLER = 120_000


def lines(rows, **options):
    return "".join(json.dumps(row, **options) + "\n" for row in rows)


@pytest.mark.parametrize("name", ["in.json", "in.jsonl"])
@pytest.mark.parametrize(
    "text",
    [
        lines(ROWS),
        lines(ROWS, ensure_ascii=False, separators=(",", ":")).rstrip(),
        "\ufeff" + lines(ROWS).replace("}\n", "}\r\n\r\n"),
        lines(ROWS).replace("}\n", "}\r"),
        lines(ROWS).replace("}\n", "}"),
        lines(ROWS, indent=2),
        json.dumps(ROWS),
        "\ufeff" + json.dumps(ROWS, indent="\t"),
        json.dumps(ROWS[:1]) + "\n" + json.dumps(ROWS[1:]),
    ],
)
def test_every_layout_gives_the_same_rows(sluice, name, text):
    sluice.write(name, text)
    assert sluice.records(name, (), "--workers", "2", "--split-bytes", "5") == ROWS


def test_record_names_the_list_inside_a_document(sluice):
    sluice.write("in.json", json.dumps({"meta": {"items": [1]}, "data": {"count": 2, "items": ROWS}, "next": None}))
    assert sluice.records({"path": "in.json", "record": "data.items"}) == ROWS
    message = sluice.fail({"datasets": {"a": {"read": {"path": "in.json", "record": "data.item"}}}}, status=2)
    assert "did you mean 'items'" in message


def test_types_lose_nothing(sluice):
    sluice.write(
        "in.jsonl",
        '{"id":12345678901234567890123,"price":1.50,"x":1e5,"code":"007","any":1,"day":"2025-01-31","huge":1e999}\n'
        '{"id":1,"price":20.10,"x":0.25,"code":"8","any":{"a": [1, "b c"]},"day":null,"huge":1}\n',
    )
    sluice.run({"datasets": {"a": {"read": "in.jsonl", "write": ["out.parquet", "out.jsonl"]}}})
    table = pq.read_table(sluice.folder / "out.parquet")
    assert table["id"].to_pylist() == [Decimal(12345678901234567890123), Decimal(1)]
    types = [str(table.schema.field(name).type) for name in ("price", "x", "code", "day")]
    assert types == ["decimal128(18, 2)", "double", "string", "date32[day]"]
    assert sluice.read("out.jsonl") == (
        '{"id":12345678901234567890123,"price":1.50,"x":100000.0,"code":"007","any":1,"day":"2025-01-31","huge":1e999}\n'
        '{"id":1,"price":20.10,"x":0.25,"code":"8","any":{"a":[1,"b c"]},"day":null,"huge":1}\n'
    )


def random_value(rng, depth):
    kind = rng.randrange(7 if depth < 3 else 5)
    if kind < 5:
        text = "".join(rng.choices('ab"\\/\n\x01é😀 ', k=rng.randrange(40)))
        return [None, rng.random() < 0.5, rng.randrange(-(10**12), 10**12), rng.randrange(999) / 8, text][kind]
    if kind == 5:
        return [random_value(rng, depth + 1) for _ in range(rng.randrange(3))]
    return {key: random_value(rng, depth + 1) for key in rng.sample("abc", rng.randrange(3))}


def random_record(rng):
    record = {
        "any": random_value(rng, 0),
        "k" * 70: rng.randrange(9),
        'q"é': {"n": rng.randrange(9), "inner": rng.choice([None, {"s": "x" * rng.randrange(50)}])},
        "items": [{"sizes": [rng.choice([None, 5])] * rng.randrange(3)} for _ in range(rng.randrange(3))],
    }
    return dict(rng.sample(sorted(record.items()), 4)) if rng.random() < 0.3 else record


@pytest.mark.parametrize("name", ["in.jsonl", "in.json", "in.json.gz"])
def test_random_records_survive_a_copy(sluice, name):
    rng = random.Random(name)
    rows = [random_record(rng) for _ in range(3000)]
    text = lines(rows) if name == "in.jsonl" else json.dumps(rows, indent=1, ensure_ascii=False)
    sluice.write(name, gzip.compress(text.encode()) if name.endswith(".gz") else text)
    sluice.run({"datasets": {"a": {"read": name, "write": "out.json"}}}, "--workers", "2", "--split-bytes", "100000")
    assert json.loads(sluice.read("out.json")) == rows


def is_record(line):
    def unique(pairs):
        if len(dict(pairs)) < len(pairs):
            raise ValueError(line)
        return dict(pairs)

    try:
        return isinstance(json.loads(line, object_pairs_hook=unique), dict)
    except ValueError:
        return False


def test_damaged_lines_are_those_that_python_refuses(sluice):
    rng = random.Random(1)
    whole = '{"id":0,"s":"a\\n\\u00e9","n":-10.5e3,"o":{"l":[true,false,null,{}]}}'
    texts = [whole] * 3000
    for _ in range(2000):
        at = rng.randrange(len('{"id":0,'), len(whole))
        texts.append(whole[:at] + rng.choice(["", *'"\\,:[]0.e- x\t']) + whole[at + rng.randrange(2) :])
    sluice.write("in.jsonl", "\n".join(texts))
    job = {"read": "in.jsonl", "steps": [{"select": ["id"]}], "write": "out.csv"}
    sluice.run({"datasets": {"a": job}, "rejects": {"write": "bad.jsonl", "max": "100%"}})
    rejected = [json.loads(line)["line"] for line in sluice.read("bad.jsonl").splitlines()]
    assert rejected == [number for number, text in enumerate(texts, 1) if not is_record(text)]


@pytest.mark.parametrize("cuts", CUTS)
def test_each_broken_line_is_one_reject(sluice, cuts):
    broken = [b'{"t":', b'{"t":2,"s":"\xff"}', b'{"t":2,"t":3}', b"[2]", b'{"t":2} x', b'{"s":"\\ud800"}', b'{"t":"x"}']
    sluice.write("in.jsonl", b'{"t":1,"s":"a"}\n' + b"\n".join(broken) + b'\n{"t":3}\n')
    job = {"read": {"path": "in.jsonl", "columns": {"t": "int"}}, "steps": [{"select": ["t"]}], "write": "out.csv"}
    summary = sluice.run({"datasets": {"a": job}, "rejects": {"write": "bad.jsonl", "max": 9}}, *cuts)
    rejects = [json.loads(line) for line in sluice.read("bad.jsonl").splitlines()]
    assert (sluice.read("out.csv"), summary["rejected"]) == ("t\n1\n3\n", len(broken))
    assert [(row["line"], row["raw"]) for row in rejects if row["line"] != 3] == [
        (line, text.decode()) for line, text in enumerate(broken, 2) if line != 3
    ]
    assert "UTF-8" in rejects[1]["reason"]
    assert rejects[-1]["column"] == "t"


def test_lines_longer_than_a_block_are_still_lines(sluice):
    long = json.dumps({"s": "x" * 700_000})
    sluice.write("in.jsonl", f"{long}\n{long[:-1]}\n{long}\n")
    job = {"read": "in.jsonl", "steps": [{"derive": {"s": "length(s)"}}], "write": "out.csv"}
    sluice.run({"datasets": {"a": job}, "rejects": {"write": "bad.jsonl", "max": 1}}, "--split-bytes", "200000")
    assert sluice.read("out.csv") == "s\n700000\n700000\n"
    assert json.loads(sluice.read("bad.jsonl"))["raw"] == long[:-1]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('[\n{"a":1},\n{"a":}\n]', ["line 3", "expected a value"]),
        ('[\n{"a":1},\n{"a":2}\n', ["line 4", "the file ends"]),
        ('[{"a":' + "[" * 100_000, ["500 levels"]),
        (json.dumps({str(key): 1 for key in range(10_001)}), ["10000 columns"]),
        (json.dumps(ROWS).encode("utf-16"), ["encoding"]),
    ],
    ids=["syntax", "cut", "deep", "wide", "utf-16"],
)
def test_a_broken_document_is_refused_even_with_rejects(sluice, text, words):
    sluice.write("in.json", text)
    job = {"datasets": {"a": {"read": "in.json", "write": "out.csv"}}, "rejects": {"write": "bad.jsonl", "max": 9}}
    done = sluice.command("run", sluice.write("job.yaml", job))
    assert done.returncode != 0
    assert all(word in done.stderr for word in ["in.json", *words]), done.stderr


@pytest.mark.parametrize("cuts", [[], ["--workers", "3", "--split-bytes", "300000"]])
def test_late_keys_and_types_widen_the_schema(sluice, cuts):
    filler = '{"n":1,"o":{"a":1},"v":1}\n' * FILLER
    late = ['{"n":2.5,"z":true}', '{"n":3,"o":{"b":"x"},"v":"x"}', '{"n":4,"y":[1]}']
    sluice.write("in.jsonl", "".join(filler + line + "\n" for line in late))
    rows = sluice.records("in.jsonl", [{"filter": "n > 1"}], *cuts)
    assert [list(row.items()) for row in rows] == [
        [("n", 2.5), ("o", None), ("v", None), ("y", None), ("z", True)],
        [("n", 3.0), ("o", {"a": None, "b": "x"}), ("v", "x"), ("y", None), ("z", None)],
        [("n", 4.0), ("o", None), ("v", None), ("y", [1]), ("z", None)],
    ]


@pytest.mark.parametrize("before", [3, FILLER])
def test_a_string_where_the_workflow_needs_a_number_is_a_bad_row(sluice, before):
    sluice.write("in.jsonl", '{"n":1}\n' * before + '{"n":"many"}\n{"n":2,"new":1}\n')
    job = {"read": "in.jsonl", "steps": [{"aggregate": {"values": {"total": "sum(n)"}}}], "write": "out.csv"}
    summary = sluice.run({"datasets": {"a": job}, "rejects": {"write": "bad.jsonl", "max": 1}})
    assert (sluice.read("out.csv"), summary["rejected"]) == (f"total\n{before + 2}\n", 1)


def test_an_object_used_as_a_map_is_json(sluice):
    rows = [{"id": i, "by_user": {f"u{i // 40}": i}} for i in range(50_000)]
    sluice.write("in.jsonl", lines(rows))
    assert sluice.records("in.jsonl", [{"filter": "id = 49999"}]) == rows[-1:]


def test_declared_types_are_converted_only_where_used(sluice):
    sluice.write("in.jsonl", lines([{"k": 1, "n": "7", "d": "31.01.2025", "o": {"a": 1}}, {"k": 2, "n": "bad"}]))
    read = {"path": "in.jsonl", "columns": {"n": "int", "d": "date", "o": "text", "absent": "int"}}
    expected = [{"k": 1, "n": 7, "d": "2025-01-31", "o": '{"a":1}', "absent": None}]
    assert sluice.records(read, [{"filter": "k = 1"}]) == expected


def test_struct_paths_and_lists(sluice):
    sluice.write("in.jsonl", lines([{"d": {"os": "ios", "v": 1}, "tags": ["a", "b"]}, {"d": None, "tags": ["c"]}]))
    steps = [{"unnest": "tags"}, {"derive": {"os": "d.os"}}, {"select": ["os", "tags"]}]
    assert sluice.csv("in.jsonl", steps) == "os,tags\nios,a\nios,b\n,c\n"


def test_no_rows_still_make_a_json_list(sluice):
    sluice.write("in.json", "[]")
    sluice.run({"datasets": {"a": {"read": {"path": "in.json", "columns": {"n": "int"}}, "write": "out.json"}}})
    assert json.loads(sluice.read("out.json")) == []


def test_chinook_tracks(sluice):
    path = public_data("chinook") / "ChinookData.json"
    assert sluice.records({"path": str(path), "record": "Track"}) == json.loads(path.read_bytes())["Track"]


def test_members_that_a_declared_struct_lacks_are_skipped_but_checked(sluice):
    extras = ['"v":1', '"v": [1,{"os":"no"}]', '"v":  "x","v":null', *(f'"k{n}":{n}' for n in range(100)), '"v":01']
    sluice.write("in.jsonl", "".join(f'{{"d":{{{extra},"os":"s{n}"}}}}\n' for n, extra in enumerate(extras)))
    read = {"path": "in.jsonl", "columns": {"d": "struct(os text)"}}
    dataset = {"read": read, "steps": [{"derive": {"os": "d.os"}}, {"select": ["os"]}], "write": "out.csv"}
    summary = sluice.run({"datasets": {"rows": dataset}, "rejects": {"write": "bad.jsonl", "max": 1}})
    assert sluice.read("out.csv").split() == ["os", *(f"s{n}" for n in range(len(extras) - 1))]
    assert summary["rejected"] == 1
