"""Arrow IPC files in and out."""

import uuid

import polars
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from arrow_tables import COMMON_TYPES, RARE_TYPES, assert_same, random_table


def save(sluice, table, new_writer=pa.ipc.new_file, rows_per_batch=None, **options):
    path = sluice.folder / "in.arrow"
    with new_writer(path, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(table, rows_per_batch)
    return path


def copy(sluice, *options, **write):
    sluice.run({"datasets": {"data": {"read": "in.arrow", "write": {"path": "out.arrow"} | write}}}, *options)
    table = pa.ipc.open_file(sluice.folder / "out.arrow").read_all()
    table.validate(full=True)
    return table


@pytest.mark.parametrize(("rows", "compression"), [(0, "none"), (1, "lz4"), (700, "zstd"), (5000, "none")])
def test_every_type_comes_back(sluice, rows, compression):
    table = random_table(rows, [*COMMON_TYPES, *RARE_TYPES, pa.list_(pa.int16(), 3)], rows)
    save(sluice, table, rows_per_batch=rows // 2 + 1, compression="zstd")
    assert_same(copy(sluice, "--workers", "3", "--split-bytes", "20000", compression=compression), table)


def test_types_that_only_arrow_has_come_back(sluice):
    choices = pa.array([0, 1, 0], pa.int8())
    table = pa.table(
        {
            "union": pa.UnionArray.from_sparse(choices, [pa.array([1, 2, None]), pa.array(["a", "b", "c"])]),
            "runs": pa.RunEndEncodedArray.from_arrays([2, 3], ["a", None]),
            "interval": pa.array([(1, 2, 3), None, (0, -1, 10**9)], pa.month_day_nano_interval()),
            "views": pa.array([[1, 2], None, []], pa.list_view(pa.int32())),
        }
    )
    save(sluice, table)
    assert_same(copy(sluice), table)


@pytest.mark.parametrize("rows_per_batch", [None, 2])
def test_a_dictionary_becomes_its_values(sluice, rows_per_batch):
    values = pa.array(["b", None, "a", "c", "a long value of text", "b"])
    save(sluice, pa.table({"category": values.dictionary_encode()}), rows_per_batch=rows_per_batch)
    assert_same(copy(sluice), pa.table({"category": values}))


def test_polars_and_parquet_agree(sluice):
    table = random_table(4, COMMON_TYPES, 3000)
    frame = polars.from_arrow(table)
    frame.write_ipc(sluice.folder / "in.arrow")
    copy(sluice)
    assert polars.read_ipc(sluice.folder / "out.arrow").equals(frame)
    assert sluice.command("copy", "in.arrow", "out.parquet").returncode == 0
    assert_same(pq.read_table(sluice.folder / "out.parquet").cast(table.schema), table)


def test_widened_types_can_be_computed_with(sluice):
    table = {
        "small": pa.array([127], pa.int8()),
        "unsigned": pa.array([2**64 - 1], pa.uint64()),
        "id": pa.array([uuid.UUID(int=255).bytes], pa.uuid()),
        "time": pa.array([3600 * 10**9 + 1], pa.time64("ns")),
    }
    save(sluice, pa.table(table))
    steps = [{"derive": {"small": "small + 1", "unsigned": "unsigned + 1"}}]
    assert sluice.csv("in.arrow", steps).split()[1] == f"128,{2**64},{uuid.UUID(int=255)},01:00:00.000000001"


def test_a_bad_row_is_named_by_its_number(sluice):
    save(sluice, pa.table({"n": ["1", "2", "3", "4", "five"]}), rows_per_batch=2)
    dataset = {"read": {"path": "in.arrow", "columns": {"n": "int"}}, "write": "out.csv"}
    sluice.run({"datasets": {"data": dataset}, "rejects": {"write": "rejects.csv", "max": 1}})
    assert polars.read_csv(sluice.folder / "rejects.csv")["line"].to_list() == [5]


@pytest.mark.parametrize("new_writer", [pa.ipc.new_file, pa.ipc.new_stream])
def test_files_and_streams_are_read_only_when_whole(sluice, new_writer):
    table = pa.table({"n": range(10)})
    path = save(sluice, table, new_writer, rows_per_batch=3)
    assert_same(copy(sluice), table)
    path.write_bytes(path.read_bytes()[:-8])
    done = sluice.command("copy", "in.arrow", "out.csv")
    assert done.returncode != 0
    assert "in.arrow: it is not an Arrow IPC file" in done.stderr


def test_a_record_batch_that_would_not_fit_in_memory_is_refused(sluice):
    rows = 12_345
    path = save(sluice, pa.table({"n": [0] * rows}), compression="zstd")
    # A compressed buffer starts with its full size, and then Zstandard's mark.
    size, huge = ((count).to_bytes(8, "little") + b"\x28\xb5\x2f\xfd" for count in (8 * rows, 1 << 42))
    path.write_bytes(path.read_bytes().replace(size, huge))
    assert "do not fit in this machine's memory" in sluice.command("copy", "in.arrow", "out.csv").stderr
