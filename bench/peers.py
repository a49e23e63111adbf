#!/usr/bin/env python3
"""Run one benchmark job on a peer engine, written the way its own users would for speed.

Prints the seconds that the job took, without the peer's start-up.
"""

import argparse
import time
from pathlib import Path

MONEY = "DECIMAL(10,2)"
SCHEMAS = {
    "sales": {
        "sale_id": "BIGINT",
        "order_id": "BIGINT",
        "customer_id": "BIGINT",
        "product_id": "BIGINT",
        "store_code": "STRING",
        "quantity": "INT",
        "unit_price": MONEY,
        "discount": "DECIMAL(4,2)",
        "sold_on": "DATE",
        "updated_at": "TIMESTAMP",
        "shipped_us": "STRING",
        "status": "STRING",
        "channel": "STRING",
        "note": "STRING",
    },
    "orders": {
        "order_id": "BIGINT",
        "priority": "STRING",
        "ordered_on": "DATE",
        "ship_country": "STRING",
        "freight": MONEY,
        "instructions": "STRING",
    },
    "customers": {
        "customer_id": "BIGINT",
        "name": "STRING",
        "country": "STRING",
        "segment": "STRING",
        "email": "STRING",
    },
    "products": {"product_id": "BIGINT", "product": "STRING", "category": "STRING", "unit_cost": MONEY},
    "stores": {"store_code": "STRING", "region": "STRING"},
}
NET = "CAST(unit_price * quantity * (1 - discount) AS DECIMAL(18,4))"
CLEAN = f"""SELECT sale_id, customer_id, product_id, channel, sold_on, lower(trim(status)) AS status,
                   us_date(shipped_us) AS shipped_on, {NET} AS net
            FROM sales WHERE customer_id IS NOT NULL"""

# job -> output file -> query
JOBS = {
    "convert": {"sales.parquet": "SELECT * FROM sales"},
    "cleanse": {"clean.parquet": f"SELECT * FROM ({CLEAN}) WHERE status = 'shipped' AND sold_on >= DATE '2024-01-01'"},
    "star": {
        "facts.parquet": f"""
        SELECT sale_id, sold_on, country, segment, category, region, quantity, {NET} AS net,
               CAST(unit_cost * quantity AS DECIMAL(18,2)) AS cost
        FROM sales JOIN customers USING (customer_id) JOIN products USING (product_id) JOIN stores USING (store_code)"""
    },
    "rollup": {
        "revenue.csv": f"""
        SELECT ship_country, priority, year(ordered_on) AS year, count(*) AS lines, sum({NET}) AS revenue
        FROM sales JOIN orders USING (order_id) GROUP BY ship_country, priority, year(ordered_on)"""
    },
    "dedupe": {
        "latest.parquet": """
        SELECT order_id, sale_id, updated_at, status, unit_price FROM (
            SELECT *, row_number() OVER (PARTITION BY order_id ORDER BY updated_at DESC, sale_id DESC) AS n FROM sales)
        WHERE n = 1"""
    },
    "events": {
        "actions.parquet": """
        SELECT event_id, user_id, kind, happened_at, device.os AS os, amount FROM events WHERE kind <> 'view'"""
    },
    "fanout": {
        "returns.parquet": "SELECT * FROM clean WHERE status = 'returned'",
        "daily.csv": """
            SELECT sold_on, channel, count(*) AS lines, sum(net) AS revenue FROM clean GROUP BY sold_on, channel""",
        "customers.parquet": """
            SELECT customer_id, sum(net) AS revenue, max(shipped_on) AS last_shipped FROM clean GROUP BY customer_id""",
    },
    "export": {"sales.csv": "SELECT * FROM sales_parquet"},
}


def run_duckdb(job: str, data: Path, out: Path) -> float:
    import duckdb

    db = duckdb.connect()
    db.execute("SET preserve_insertion_order = false")
    db.execute("CREATE MACRO us_date(text) AS strptime(text, '%m/%d/%Y')::DATE")
    for table, columns in SCHEMAS.items():
        db.execute(f"""CREATE VIEW {table} AS FROM read_csv('{data}/{table}.csv', columns={columns},
                       header=true, auto_detect=false, quote='"', escape='"')""")
    db.execute(f"CREATE VIEW sales_parquet AS FROM '{data}/sales.parquet'")
    db.execute(f"""CREATE VIEW events AS FROM read_ndjson('{data}/events.jsonl', columns={{
        event_id: 'BIGINT', user_id: 'BIGINT', kind: 'TEXT', happened_at: 'TIMESTAMP',
        device: 'STRUCT(os TEXT)', amount: 'DOUBLE'}})""")
    started = time.perf_counter()
    if job == "fanout":
        db.execute(f"CREATE TEMP TABLE clean AS {CLEAN}")
    for name, query in JOBS[job].items():
        db.execute(f"COPY ({query}) TO '{out / name}'")
    return time.perf_counter() - started


def run_spark(job: str, data: Path, out: Path) -> float:
    from pyspark.sql import SparkSession

    spark = (
        SparkSession.builder.master("local[*]")
        .config("spark.driver.memory", "8g")
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.ui.enabled", "false")
        .config("spark.sql.shuffle.partitions", "8")
        .config("spark.sql.timestampType", "TIMESTAMP_NTZ")
        .getOrCreate()
    )
    spark.sparkContext.setLogLevel("ERROR")
    spark.sql("CREATE TEMPORARY FUNCTION us_date(text STRING) RETURNS DATE RETURN to_date(text, 'MM/dd/yyyy')")
    stamp = {"timestampNTZFormat": "yyyy-MM-dd HH:mm:ss"}
    for table, columns in SCHEMAS.items():
        schema = ", ".join(f"{name} {kind}" for name, kind in columns.items())
        spark.read.options(**stamp).csv(f"{data}/{table}.csv", schema, header=True, escape='"').createTempView(table)
    spark.read.parquet(f"{data}/sales.parquet").createTempView("sales_parquet")
    events = (
        "event_id BIGINT, user_id BIGINT, kind STRING, happened_at TIMESTAMP, device STRUCT<os STRING>, amount DOUBLE"
    )
    spark.read.options(**stamp).json(f"{data}/events.jsonl", events).createTempView("events")
    started = time.perf_counter()
    if job == "fanout":
        spark.sql(f"CACHE TABLE clean AS {CLEAN}")
    for name, query in JOBS[job].items():
        writer = spark.sql(query).write.mode("overwrite").options(header=True, escape='"', **stamp)
        writer.format(Path(name).suffix[1:]).save(str(out / name))
    return time.perf_counter() - started


def run_polars(job: str, data: Path, out: Path) -> float:
    import polars as pl
    from polars import col

    types: dict[str, pl.DataType | type[pl.DataType]] = {
        "BIGINT": pl.Int64,
        "INT": pl.Int32,
        "STRING": pl.String,
        "DATE": pl.Date,
        "TIMESTAMP": pl.Datetime("us"),
        MONEY: pl.Decimal(10, 2),
        "DECIMAL(4,2)": pl.Decimal(4, 2),
    }

    def scan(table: str) -> pl.LazyFrame:
        return pl.scan_csv(data / f"{table}.csv", schema={name: types[kind] for name, kind in SCHEMAS[table].items()})

    sales = scan("sales")
    # Polars keeps the larger scale in a product, so the price is widened first to stay exact.
    net = (col("unit_price").cast(pl.Decimal(18, 4)) * col("quantity") * (1 - col("discount"))).cast(pl.Decimal(18, 4))
    clean = sales.filter(col("customer_id").is_not_null()).select(
        "sale_id",
        "customer_id",
        "product_id",
        "channel",
        "sold_on",
        status=col("status").str.strip_chars(" ").str.to_lowercase(),
        shipped_on=col("shipped_us").str.to_date("%m/%d/%Y"),
        net=net,
    )
    events = pl.scan_ndjson(
        data / "events.jsonl",
        schema={
            "event_id": pl.Int64,
            "user_id": pl.Int64,
            "kind": pl.String,
            "happened_at": pl.Datetime("us"),
            "device": pl.Struct({"os": pl.String}),
            "amount": pl.Float64,
        },
    )
    frames = {
        "convert": [sales],
        "cleanse": [clean.filter(col("status") == "shipped", col("sold_on") >= pl.date(2024, 1, 1))],
        "star": [
            sales.join(scan("customers"), "customer_id")
            .join(scan("products"), "product_id")
            .join(scan("stores"), "store_code")
            .select(
                "sale_id",
                "sold_on",
                "country",
                "segment",
                "category",
                "region",
                "quantity",
                net=net,
                cost=(col("unit_cost") * col("quantity")).cast(pl.Decimal(18, 2)),
            )
        ],
        "rollup": [
            sales.join(scan("orders"), "order_id")
            .group_by("ship_country", "priority", year=col("ordered_on").dt.year())
            .agg(lines=pl.len(), revenue=net.sum())
        ],
        "dedupe": [
            sales.select("order_id", "sale_id", "updated_at", "status", "unit_price")
            .sort("updated_at", "sale_id")
            .unique("order_id", keep="last")
        ],
        "events": [
            events.filter(col("kind") != "view").select(
                "event_id", "user_id", "kind", "happened_at", col("device").struct.field("os"), "amount"
            )
        ],
        "fanout": [
            clean.filter(col("status") == "returned"),
            clean.group_by("sold_on", "channel").agg(lines=pl.len(), revenue=col("net").sum()),
            clean.group_by("customer_id").agg(revenue=col("net").sum(), last_shipped=col("shipped_on").max()),
        ],
        "export": [pl.scan_parquet(data / "sales.parquet")],
    }[job]
    started = time.perf_counter()
    sinks = [
        frame.sink_csv(out / name, datetime_format="%Y-%m-%d %H:%M:%S", maintain_order=False, lazy=True)
        if name.endswith(".csv")
        else frame.sink_parquet(out / name, compression="snappy", maintain_order=False, lazy=True)
        for name, frame in zip(JOBS[job], frames, strict=True)
    ]
    pl.collect_all(sinks, engine="streaming")
    return time.perf_counter() - started


PEERS = {"duckdb": run_duckdb, "polars": run_polars, "spark": run_spark}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("job", choices=JOBS)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    print(f"{PEERS[args.peer](args.job, args.data, args.out):.3f}")
