"""Reading a workflow file: YAML as people write it, parameters, and the message for each mistake."""

import re

import pytest

HEAD = "datasets:\n  other:\n    read: other.csv\n  sales:\n    read: in.csv\n    write: out.csv\n    steps:\n"
FIRST_STEP_LINE = 8


@pytest.fixture
def folder(sluice):
    sluice.write("in.csv", "id,amount,note,Unit Price\n1,5,to do: #1,2\n2,,O'Brien,3\n")
    sluice.write("other.csv", "id,note,code\n1,x,a\n")
    return sluice


def with_steps(*steps):
    return HEAD + "".join(f"      - {step}\n" for step in steps)


def mistakes(folder, text, *options):
    """The line, column and message of each."""
    done = folder.command("check", folder.write("job.yaml", text).name, *options)
    assert done.returncode == 2, done.stderr
    found = re.findall(r"job\.yaml(?::(\d+):(\d+))?: (.*)", done.stderr)
    return [(int(line or 0), int(column or 0), message) for line, column, message in found]


def only_mistake(folder, text, *options):
    (found,) = mistakes(folder, text, *options)
    return found


def result(folder, text, *options):
    folder.run(text, *options)
    return folder.read("out.csv")


# A step, the text that the message points at, and words that it holds.
WRONG_STEPS = [
    ("filter: amuont > 0", "amuont", "did you mean 'amount'?"),
    ("fliter: amount > 0", "fliter", "did you mean 'filter'?"),
    ("filter:amount", "filter", "a colon, a space"),
    ("{filter: id > 0, limit: 1}", "limit", "start a new step"),
    ("write: x.csv", "write", "is no step"),
    ("select: [id, nots]", "nots", "did you mean 'note'?"),
    ("select: id, note", "id,", "[id, note]"),
    ("select: [id, ID]", "ID", "listed twice"),
    ("select: [id, note.text]", "note", "derive or rename"),
    ("select: [amount as a]", "amount", "derive or rename"),
    ("join: {with: other, on: id = id}", "id =", "{left: right}"),
    ("filter: id > ${LEAST}", "${", "${env:LEAST}"),
    ("filter: strptime(today(), '%d') is null", "strptime", "a date already"),
    ("select: []", "[", "one or more columns"),
    ("drop: [id, amount, note, Unit Price]", "[", "every column"),
    ("rename: {id: Note}", "Note", "there is a column 'note' already"),
    ("cast: {amout: int}", "amout", "did you mean 'amount'?"),
    ("cast: {note: {type: date, fromat: x}}", "fromat", "did you mean 'format'?"),
    ("split: {column: note, separator: '', into: [a]}", "', into", "separator is empty"),
    ("split: {column: note, separator: x}", "{", "needs 'into'"),
    ("unnest: note", "note", "needs a list"),
    ("check: {that: id > 0, on_fail: rejekt}", "rejekt", "did you mean 'reject'?"),
    ("join: {with: othr, on: [id]}", "othr", "did you mean 'other'?"),
    ("join: {with: other, on: [id]}", "other", "both this dataset and 'other' have 'note'"),
    ("join: {with: other, on: [amount]}", "amount", "unknown column 'amount' in 'other'"),
    ("join: {with: other, on: {id: code}}", "code", "bigint on one side and text on the other"),
    ("join: {with: other, no: [id]}", "no:", "did you mean 'on'?"),
    ("join: {with: other, on: [id], how: outer}", "outer", "expected one of: inner, left"),
    ("join: {with: sales, on: [id]}", "sales", "cycle: sales -> sales"),
    ("lookup: {with: other, on: [id], columns: [cod]}", "cod]", "did you mean 'code'?"),
    ("surrogate_key: {as: id, key: [note]}", "id", "already"),
    ("surrogate_key: {as: sk, key: [note], existing: other}", "sk", "unknown column 'sk' in 'other'"),
    ("union: other", "other", "lacks 'amount', 'Unit Price' and also has 'code'"),
    ("aggregate: {by: [id], values: {a: amount + 1}}", "amount", "add it to 'by'"),
    ("aggregate: {by: [di], values: {a: sum(amount) + id}}", "di", "did you mean 'id'?"),
    ("aggregate: {by: [id], values: {id: count(*)}}", "id: count", "already"),
    ("sort: [1]", "1", "name a column"),
    ("limit: ten", "ten", "whole number"),
    ("limit: -1", "-1", "negative"),
    ("derive: {n: rownumber() over ()}", "rownumber", "did you mean 'row_number'?"),
    ("derive: {n: lag() over ()}", "lag", "1 to 3 arguments"),
    ("derive: {s: 'open'}", "open", "write \"'open'\" for text"),
    ("derive: {s: 'note'}", "note", "write \"'note'\" for text"),
    ("derive: {s: '007'}", "007", "write \"'007'\" for text"),
    ("derive: {s: '2024-01-31'}", "2024", "write \"'2024-01-31'\" for text"),
    ("derive: {s: [1, 2]}", "[", "double quotes"),
    ("derive: {a: 1, a: 2}", "a: 2", "duplicate key 'a'"),
    ("filter: !flag", "!flag", "write 'not'"),
    ('filter: "Unit Price" > 2', '"', "whole expression in ( )"),
    ("filter: id > ${mni}", "${", "unknown parameter 'mni'"),
    ("filter: id > ${env:UNSET}", "${", "'UNSET' is not set"),
]


@pytest.mark.parametrize(("step", "place", "words"), WRONG_STEPS)
def test_a_wrong_step_gets_one_message_at_its_place(folder, step, place, words):
    line, column, message = only_mistake(folder, with_steps(step, "limit: 5"))
    assert words in message
    assert (line, column) == (FIRST_STEP_LINE, len("      - ") + step.index(place) + 1)


SIMPLE = "datasets:\n  a:\n    read: in.csv\n    write: out.csv\n"
ALIAS_BOMB = "x-0: &a0 [1, 2]\n" + "".join(f"x-{n}: &a{n} [{f'*a{n - 1}, ' * 9}0]\n" for n in range(1, 12))

# A workflow, the line of the message, and words that it holds.
WRONG_FILES = {
    "empty": ("", 1, "a workflow is a map with 'datasets'"),
    "misspelt section": (SIMPLE.replace("datasets", "dataset"), 1, "did you mean 'datasets'?"),
    "misspelt input": (SIMPLE.replace("read", "raed"), 3, "did you mean 'read'?"),
    "no input": ("datasets:\n  a:\n    write: out.csv\n", 2, "needs an input"),
    "two inputs": (SIMPLE + "    from: a\n", 5, "one input"),
    "no target": ("datasets:\n  a:\n    read: in.csv\n", 1, "writes and checks nothing"),
    "steps as a map": (SIMPLE + "    steps:\n      limit: 1\n", 6, "start each step with '- '"),
    "duplicate dataset": (SIMPLE + "  a:\n    read: other.csv\n", 5, "on line 2 already"),
    "cycle": ("datasets:\n  a: {from: b}\n  b: {from: c}\n  c: {from: a, write: o.csv}\n", 4, "a -> b -> c -> a"),
    "tab": (SIMPLE.replace("    write", "\twrite"), 4, "use spaces"),
    "no-break space": (SIMPLE.replace("write: ", "write:\u00a0"), 4, "no-break space"),
    "Markdown fence": (f"```yaml\n{SIMPLE}```\n", 1, "Markdown fence"),
    "bad indentation": (SIMPLE + " b: 1\n", 5, "not valid YAML"),
    "two documents": (SIMPLE + "---\n" + SIMPLE, 6, "second YAML document"),
    "not UTF-8": ((SIMPLE + "# caf\xe9\n").encode("latin-1"), 5, "save the file as UTF-8"),
    "UTF-16": (SIMPLE.encode("utf-16"), 1, "save the file as UTF-8"),
    "alias bomb": (ALIAS_BOMB + SIMPLE, 7, "aliases written out"),
    "alias in itself": ("x-a: &a [*a]\n" + SIMPLE, 1, "inside what it names"),
    "deep nesting": (SIMPLE + "x-a: " + "[" * 5000 + "]" * 5000 + "\n", 5, "levels deep"),
    "reject limit": (SIMPLE + "rejects: {write: bad.csv, max: few}\n", 5, "a count such as 100"),
    "a table as rejects": (SIMPLE + "rejects: {connection: db, table: t}\n", 5, "under 'write'"),
    "a database as a path": (SIMPLE.replace("in.csv", "postgresql://127.0.0.1:1/d"), 3, "under 'connections'"),
    "one path twice": (SIMPLE + "  b: {from: a, write: ./out.csv}\n", 5, "written on line 4 already"),
    "rejects on a target": (SIMPLE + "rejects: out.csv\n", 5, "written on line 4 already"),
    "rejects on an input": (SIMPLE + "rejects: in.csv\n", 5, "overwrite the input of 'a'"),
    "a target in a target": (
        "datasets:\n  a:\n    read: in.csv\n    write:\n      - {path: o/, format: csv}\n      - o/x.csv\n",
        6,
        "inside 'o/'",
    ),
    "output read as input": (SIMPLE.replace("in.csv", "i*.csv").replace("out", "it"), 4, "next run would read"),
    "a target that holds an input": (SIMPLE.replace("out.csv", "{path: ./, format: csv}"), 4, "would remove 'in.csv'"),
    "reading what another writes": (
        SIMPLE.replace("out.csv", "other.csv") + "  b: {read: other.csv, write: b.csv}\n",
        4,
        "use 'from: a'",
    ),
    "a connection without its variable": (
        "connections: {db: ${env:UNSET}}\n" + SIMPLE.replace("in.csv", "{connection: db, table: t}"),
        4,
        "'UNSET' is not set",
    ),
}


@pytest.mark.parametrize("name", WRONG_FILES)
def test_a_wrong_file_gets_one_message_at_its_line(folder, name):
    text, expected_line, words = WRONG_FILES[name]
    line, _, message = only_mistake(folder, text)
    assert words in message
    assert line == expected_line


@pytest.mark.parametrize(
    ("name", "place"),
    [
        ("duplicate dataset", "5:3"),
        ("misspelt input", "3:5"),
        ("alias bomb", "7:11"),
        ("deep nesting", "5:69"),
        ("cycle", "4:13"),
    ],
)
def test_a_run_refuses_a_wrong_file_before_any_work(folder, name, place):
    assert f"job.yaml:{place}: " in folder.fail(WRONG_FILES[name][0], status=2)
    assert sorted(path.name for path in folder.folder.iterdir()) == [".state", "in.csv", "job.yaml", "other.csv"]


def test_all_mistakes_come_at_once_and_none_that_only_follow(folder):
    text = with_steps(
        "derive: {net: amuont * 2, tax: net * 0.2}",
        "filter: net > 0 and tax > 0",
        "sort: [di]",
        "select: [id, nett]",
        "filter: anything > 0",
        "limit: x",
    )
    text += "  later: {from: sales, steps: [filter: unknown > 1, filter: 1 +], write: later.csv}\n"
    text += "  lost: {read: missing.csv, steps: [select: [a]], write: lost.csv}\n"
    assert [line for line, _, _ in mistakes(folder, text)] == [8, 10, 11, 13, 14, 15]


def test_the_line_is_shown_with_a_mark_counted_in_characters(folder):
    message = folder.fail(with_steps("filter: note = 'żółw' or amuont > 0"), status=2)
    assert "job.yaml:8:34: " in message
    assert "    8 |       - filter: note = 'żółw' or amuont > 0\n      | " + " " * 33 + "^" in message


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("'postgresql://me:s3cret@db/x'", "'postgresql://me:******@db/x'"),
        ("'mysql://me:s3cret w@rd@db/x'", "'mysql://me:***********@db/x'"),
        ("'postgresql://db/x?password=s3cret&user=me'", "'postgresql://db/x?password=******&user=me'"),
        ("{secret_key: /s3cret+, session_token: 's3 cret'}", "{secret_key: ********, session_token: *********}"),
    ],
)
def test_a_shown_line_hides_secrets(folder, typed, shown):
    message = folder.fail(f"x-twice: {{a: {typed}, a: x}}\n" + SIMPLE, status=2)
    assert shown in message


def test_a_parameter_that_the_workflow_lacks_is_a_mistake(folder):
    assert "did you mean 'data'?" in only_mistake(folder, "params: {data: .}\n" + SIMPLE, "-p", "dta=x")[2]


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        ("derive: {x: coalesce(amount, 0), y: 1}", "x\n5\n0\n"),
        ("derive: {x: cast(id as decimal(10,2))}", "x\n1.00\n2.00\n"),
        ("derive: {x: note = 'to do: #1' or id in (7, 8)}  # it's a comment", "x\ntrue\nfalse\n"),
        ("derive: {x: string_split(note, ' ')[1] || '?'}", "x\nto?\nO'Brien?\n"),
        ('derive: {x: "Unit Price"}', "x\n2\n3\n"),
        ("derive: {x: \"'open'\"}", "x\nopen\nopen\n"),
        ("derive: {x: 'id + 1'}", "x\n2\n3\n"),
        ("derive:\n          x: |\n            case when id = 1\n            then 'a' else 'b' end", "x\na\nb\n"),
    ],
)
def test_sql_means_what_it_seems_to(folder, step, expected):
    assert result(folder, with_steps(step, "select: [x]")) == expected


def test_scalars_stay_as_typed(folder):
    folder.write("in.csv", "on,NO,007,null\nNULL,~,(,1\n")
    text = "datasets:\n  a:\n    read: {path: in.csv, header: true, nulls: [NULL, ~, '(', ')']}\n    write: out.csv\n"
    assert result(folder, text + "    steps: [select: [null, 007, NO, on]]\n") == "null,007,NO,on\n1,,,\n"


def test_parameters_and_the_environment(folder):
    folder.env["NAME"] = "in"
    text = """
params: {dir: nowhere, file: ${env:NAME}.csv, who: nobody}
connections: {unused: ${env:UNSET}}
datasets:
  a: {read: {path: ${dir}/${file}}, write: out.csv, steps: [filter: note = '${who}', derive: {s: "'$${x}'"}]}
"""
    assert result(folder, text, "-p", "dir=.", "-p", "who=O'Brien").endswith("\n2,,O'Brien,3,${x}\n")
    assert result(folder, text, "-p", "dir=.", "-p", "who=x' or 'a' = 'a").count("\n") == 1


def test_anchors_merge_keys_and_windows_line_ends(folder):
    text = """\ufeff---
x-base: &base
  read: other.csv
  steps: &steps [select: [id]]
datasets:
  a: {from: b, steps: *steps, write: out.csv}
  b:
    read: in.csv
    <<: *base
"""
    assert result(folder, text.replace("\n", "\r\n")) == "id\n1\n2\n"


def test_a_target_may_replace_the_input_that_it_is_made_from(folder):
    folder.run({"datasets": {"a": {"read": "other.csv", "steps": [{"select": "code"}], "write": "other.csv"}}})
    assert folder.read("other.csv") == "code\na\n"
