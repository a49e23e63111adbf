-- Parquet to CSV.
set variable data = 'data';
set variable out = 'out';

copy (
  from read_parquet(getvariable('data') || '/sales.parquet')
) to (getvariable('out') || '/sales.csv');
