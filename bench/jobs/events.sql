-- Nested JSON Lines to Parquet.
set variable data = 'data';
set variable out = 'out';

copy (
  select event_id, user_id, kind, happened_at, device.os, amount
  from read_json(getvariable('data') || '/events.jsonl',
                 columns = {'event_id': 'bigint', 'user_id': 'bigint', 'kind': 'text', 'happened_at': 'timestamp',
                            'device': 'struct(os text)', 'amount': 'double'})
  where kind <> 'view'
) to (getvariable('out') || '/actions.parquet');
