# Two inputs of the largest size.
params: {data: data, out: out}
datasets:
  notes:
    read: ${data}/sales.csv
    steps:
      - select: [sale_id, note, updated_at]
      - rename: {note: remark}
  sales:
    read: ${data}/sales.csv
    steps:
      - select: [sale_id, note, unit_price, status]
      - join: {with: notes, on: [sale_id]}
    write: ${out}/result.parquet
