# Turns JSON events, gzipped or not, into Parquet with one row for each event and a folder for each day in UTC.
params:
  raw: s3://events/raw
  out: s3://events

datasets:
  events:
    read:
      path: ${raw}/
      # Declared, so that the Parquet types do not depend on what a delivery happens to hold.
      columns:
        id: text
        time: timestamptz
        amount: decimal(12,2)
    steps:
      # Events without an id would all count as one.
      - not_null: [id, time]
      - dedupe: {key: [id]}
      - derive:
          user_id: user.id
          country: user.country
          day: cast(time as date)
      - select: [id, time, type, user_id, country, amount, day]
    write:
      path: ${out}/clean/
      partition_by: [day]

rejects: ${out}/rejects.jsonl
