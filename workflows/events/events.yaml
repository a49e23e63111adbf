# Flattens JSON events, drops the ones that were delivered twice, and counts each tag.
params:
  out: out

datasets:
  events:
    read:
      path: events.jsonl
      columns:
        happened_at: timestamp
    steps:
      - dedupe: {key: [event_id], order_by: [happened_at desc]}
      - derive:
          os: device.os
          day: cast(happened_at as date)
      - select: [event_id, day, os, tags]
    write: ${out}/events.parquet

  tags:
    from: events
    steps:
      - unnest: tags
      - rename: {tags: tag}
      - aggregate:
          by: [tag, os]
          values:
            events: count(*)
      - sort: [tag, os]
    write: ${out}/tags.csv
