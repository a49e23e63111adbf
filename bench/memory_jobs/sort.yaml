# Every column of the largest file, in another order.
params: {data: data, out: out}
datasets:
  sales:
    read: ${data}/sales.csv
    steps:
      - sort: [updated_at desc, customer_id]
    write: ${out}/result.parquet
