"""Fills a folder for one fuzz target: tables/ for workflows to read, seeds/, and a dictionary.

The seeds are the repository's own examples and tests' inputs. Each target's source says what its first bytes mean.
"""

import ast
import io
import re
import shutil
import sys
from pathlib import Path

import pyarrow.parquet as pq
import sql_oracle
import yaml
from expression_oracle import make_table
from harness import ROOT
from random_workflows import RandomWorkflow
from test_cases import CASES, file_bytes, workflow
from test_expressions import EXAMPLES
from test_sql_queries import SECTIONS

MOST_SEED_BYTES = 4096
MIDDLE_CUT = 128
CSV_READS = 10
JSON_READS = 3
RANDOM_WORKFLOWS = 30

# Where the words that a target's parser knows are written.
PARSER_FOLDERS = {
    "csv": ["common/connector/csv", "common/text"],
    "sql": ["master/sql", "common/expr"],
    "workflow": ["master/parse", "common/activity", "common/connector/file", "common/connector/csv"],
    "json": ["common/connector/json", "common/text"],
}


def texts_in(*tests):
    """The string and bytes literals of some test files."""
    for test in tests:
        for node in ast.walk(ast.parse((ROOT / "tests/e2e" / test).read_text())):
            if isinstance(node, ast.Constant) and isinstance(node.value, str | bytes):
                yield node.value if isinstance(node.value, bytes) else node.value.encode(errors="replace")


def examples(language):
    """The example workflows and the docs' code blocks."""
    yield from (path.read_bytes() for path in sorted(ROOT.glob(f"workflows/*/*.{language}")))
    for page in sorted(ROOT.glob("docs/*.md")):
        yield from re.findall(rb"```%b\n(.*?)```" % language.encode(), page.read_bytes(), re.S)


def case_files(*extensions):
    specs = (spec for case in CASES.values() for name, spec in case["files"].items() if name.endswith(extensions))
    return list(map(file_bytes, specs))


def with_choices(files, reads):
    """Each file with the default options, and with one other set."""
    return [bytes([read, MIDDLE_CUT]) + file for index, file in enumerate(files) for read in {0, index % reads}]


def csv_seeds(_tables):
    written = [text for text in texts_in("test_csv.py", "test_inference.py") if b"\n" in text]
    return with_choices(case_files(".csv", ".tsv") + written, CSV_READS)


def json_seeds(_tables):
    written = [text for text in texts_in("test_json.py") if text.startswith((b"{", b"["))]
    return with_choices(case_files(".json", ".jsonl") + written, JSON_READS)


def parquet_seeds(_tables):
    table = make_table(0).slice(0, 24)
    ways = [
        {"compression": "none"},
        {"compression": "snappy", "data_page_version": "2.0", "row_group_size": 16},
        {"compression": "none", "use_dictionary": False, "use_deprecated_int96_timestamps": True},
    ]
    encodings = {"b": "DELTA_BINARY_PACKED", "s": "DELTA_BYTE_ARRAY", "t": "DELTA_LENGTH_BYTE_ARRAY"}
    encodings |= {"d": "BYTE_STREAM_SPLIT", "o": "RLE"}
    for name in table.column_names:
        encoded = [{"compression": "none", "use_dictionary": False, "column_encoding": encodings}]
        for way in ways + (encoded if name in encodings else []):
            pq.write_table(table.select([name]), file := io.BytesIO(), store_schema=False, **way)
            yield bytes([0, MIDDLE_CUT]) + file.getvalue()


def sql_seeds(tables):
    sql_oracle.write_tables(tables)
    yield from (b"e" + example.split(" => ")[0].encode() for example in EXAMPLES)
    for query in (query for section in SECTIONS for query in section[1:]):
        words = set(re.findall(r"\w+", query))
        views = [f"create view {name} as from '{name}.parquet';" for name in sql_oracle.TABLE_ROWS if name in words]
        yield f"q{''.join(views)}{query}".encode()
    written = [text for text in texts_in("test_sql_scripts.py") if b" " in text]
    yield from (b"s" + script.replace(b"../sales/", b"") for script in [*examples("sql"), *written])


def moved_into(folder, job):
    """The workflow's text, reading its files from a folder of their own."""
    text = yaml.safe_dump(job, sort_keys=False, default_flow_style=None)
    return re.sub(r"(?<![\w/])([\w*]+\.(csv|tsv|jsonl?|xml|html))", rf"{folder}/\1", text).encode()


def random_workflows(tables):
    for seed in range(RANDOM_WORKFLOWS):
        made = RandomWorkflow(seed)
        write_files(tables / f"r{seed}", {name: text.encode() for name, text in made.files.items()})
        yield moved_into(f"r{seed}", made.workflow())


def workflow_seeds(tables):
    yield from examples("yaml")
    yield from (text for text in texts_in("test_workflow_files.py") if b":" in text)
    for index, case in enumerate(CASES.values()):
        files = {name: file_bytes(spec)[:MOST_SEED_BYTES] for name, spec in case["files"].items()}
        write_files(tables / f"c{index}", files)
        yield moved_into(f"c{index}", workflow(case))
    yield from random_workflows(tables)


def message_seeds(tables):
    """None: the target encodes its own, from the workflows in plans/."""
    write_files(tables.parent / "plans", dict(enumerate(random_workflows(tables))))
    return []


def write_files(folder, contents):
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in contents.items():
        path = folder / str(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


def dictionary(target):
    sources = (path for folder in PARSER_FOLDERS.get(target, []) for path in (ROOT / folder).rglob("*.cpp"))
    words = {word for path in sources for word in re.findall(r'"[\w%]+(?: \w+)?"', path.read_text(), re.A)}
    numbers = {f'"{2**bits - less}"' for bits in (31, 32, 63, 127) for less in (0, 1)}
    return "\n".join(sorted(words | numbers)) + "\n"


SEEDS = {
    "csv": csv_seeds,
    "sql": sql_seeds,
    "workflow": workflow_seeds,
    "message": message_seeds,
    "json": json_seeds,
    "parquet": parquet_seeds,
}


def main(target, folder):
    tables = folder / "tables"
    tables.mkdir()
    pq.write_table(make_table(0), tables / "every_type.parquet")
    for path in [*ROOT.glob("workflows/*/*.csv"), *ROOT.glob("workflows/*/*.jsonl")]:
        shutil.copy(path, tables)
    write_files(folder / "seeds", dict(enumerate(seed[:MOST_SEED_BYTES] for seed in SEEDS[target](tables))))
    (folder / "dictionary").write_text(dictionary(target))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
