# Nearly every row is different.
params: {data: data, out: out}
datasets:
  sales:
    read: ${data}/sales.csv
    steps:
      - distinct: [customer_id, product_id, note, sold_on]
    write: ${out}/result.parquet
