"""Seeded random Arrow tables, and their comparison."""

import decimal
import math
import random
import struct

import pyarrow as pa

WORDS = ["", "a", "bulk", "Größe", "twelve bytes", "thirteen byte", "日本語のテキスト", "x" * 47, "long " * 30]
DAY_SECONDS = 86400
UNITS = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}

# What every Parquet reader gives back unchanged.
COMMON_TYPES = [
    pa.bool_(),
    pa.int8(),
    pa.int16(),
    pa.int32(),
    pa.int64(),
    pa.uint8(),
    pa.uint16(),
    pa.uint32(),
    pa.uint64(),
    pa.float32(),
    pa.float64(),
    pa.decimal128(4, 2),
    pa.decimal128(18, 4),
    pa.decimal128(21, 0),
    pa.decimal128(38, 10),
    pa.string(),
    pa.binary(),
    pa.date32(),
    pa.time64("us"),
    pa.timestamp("us"),
    pa.timestamp("ns"),
    pa.list_(pa.int32()),
    pa.struct({"a": pa.string(), "b": pa.list_(pa.list_(pa.float64()))}),
    pa.list_(pa.struct({"a": pa.int64(), "b": pa.struct({"c": pa.bool_()})})),
]

# What only passes through.
RARE_TYPES = [
    pa.null(),
    pa.float16(),
    pa.decimal32(5, 1),
    pa.decimal64(12, 3),
    pa.decimal256(30, 2),
    pa.decimal256(60, 5),
    pa.large_string(),
    pa.large_binary(),
    pa.string_view(),
    pa.binary(5),
    pa.binary(70),
    pa.uuid(),
    pa.json_(),
    pa.date64(),
    pa.time32("s"),
    pa.time32("ms"),
    pa.time64("ns"),
    pa.timestamp("s"),
    pa.timestamp("ms", "Europe/Oslo"),
    pa.timestamp("us", "UTC"),
    pa.timestamp("ns", "UTC"),
    pa.duration("ms"),
    pa.map_(pa.string(), pa.list_(pa.uint8())),
    pa.large_list(pa.large_string()),
    pa.list_(pa.null()),
    pa.list_(pa.field("item", pa.int32(), nullable=False)),
    pa.struct([pa.field("a", pa.int8(), nullable=False), pa.field("b", pa.float16())]),
]


def integer_range(kind):
    """The least and greatest stored integer that a test gives a type, and the step between them."""
    if pa.types.is_integer(kind) or pa.types.is_duration(kind):
        least = 0 if pa.types.is_unsigned_integer(kind) else -(2 ** (kind.bit_width - 1))
        return least, least + 2**kind.bit_width - 1, 1
    if pa.types.is_time(kind):
        return 0, DAY_SECONDS * UNITS[kind.unit] - 1, 1
    if pa.types.is_timestamp(kind):
        return -(2**31) * UNITS[kind.unit], 2**32 * UNITS[kind.unit], 1
    return -99999, 99999, DAY_SECONDS * 1000 if pa.types.is_date64(kind) else 1


def random_integer(rng, least, greatest):
    small = rng.getrandbits(rng.randrange(1, greatest.bit_length() + 1))
    return rng.choice([least, greatest, min(small, greatest), max(-small, least), rng.randint(least, greatest)])


def random_nested(rng, kind):
    def value_of(field):
        return None if field.nullable and rng.random() < 0.2 else random_value(rng, field.type)

    if pa.types.is_struct(kind):
        return {field.name: value_of(field) for field in kind}
    if pa.types.is_map(kind):
        return [(key, value_of(kind.item_field)) for key in rng.sample(WORDS, rng.randrange(3))]
    return [value_of(kind.value_field) for _ in range(getattr(kind, "list_size", rng.randrange(4)))]


def random_value(rng, kind):
    if pa.types.is_null(kind):
        return None
    if kind == pa.json_():
        return f'{{"n": {rng.randrange(1000)}}}'
    if kind == pa.uuid() or pa.types.is_fixed_size_binary(kind):
        return rng.randbytes(kind.byte_width)
    if pa.types.is_nested(kind):
        return random_nested(rng, kind)
    if pa.types.is_boolean(kind):
        return rng.random() < 0.5
    if pa.types.is_floating(kind):
        return rng.choice([0.0, -0.0, math.inf, rng.uniform(-1000, 1000), rng.uniform(-1, 1), rng.randrange(9) / 4])
    if pa.types.is_decimal(kind):
        return decimal.Decimal(f"{random_integer(rng, 1 - 10**kind.precision, 10**kind.precision - 1)}e-{kind.scale}")
    if kind in (pa.binary(), pa.large_binary()):
        return rng.randbytes(rng.randrange(20))
    if kind in (pa.string(), pa.large_string(), pa.string_view()):
        return rng.choice(WORDS) + str(rng.getrandbits(20)) * rng.randrange(3)
    least, greatest, step = integer_range(kind)
    return random_integer(rng, least, greatest) * step


def random_array(rng, kind, rows):
    """Drawn from a few or many values, perhaps in runs and with NULLs, so that every encoding is reached."""
    values = [random_value(rng, kind) for _ in range(min(rows + 1, rng.choice([1, 3, 200, 3000])))]
    null_share = rng.choice([0, 0, 0.02, 0.5, 1])
    run = rng.choice([1, 1, 5, 700])
    picks = [len(values) if rng.random() < null_share else rng.randrange(len(values)) for _ in range(rows // run + 1)]
    indices = pa.array([pick for pick in picks for _ in range(run)][:rows], pa.int32())
    if kind == pa.string_view():
        return pa.array([*values, None]).cast(pa.string()).take(indices).cast(kind)
    return pa.array([*values, None], kind).take(indices)


def random_table(seed, kinds, rows):
    rng = random.Random(seed)
    return pa.table({f"c{index}": random_array(rng, kind, rows) for index, kind in enumerate(kinds)})


def float_bits(column):
    """Tells -0.0 from 0.0, and makes NaN equal to itself."""
    return [None if value is None else "nan" if value != value else struct.pack("d", value) for value in column]


def assert_same(actual, expected):
    """The same names, types and values."""
    assert actual.column_names == expected.column_names
    for name, left, right in zip(actual.column_names, actual.columns, expected.columns, strict=True):
        assert left.type == right.type, name
        if pa.types.is_floating(left.type):
            assert float_bits(left.to_pylist()) == float_bits(right.to_pylist()), name
        elif pa.types.is_dictionary(left.type):
            assert left.to_pylist() == right.to_pylist(), name
        else:
            assert left.equals(right), f"{name} of type {left.type}"
