-- The latest row of each order.
set variable data = 'data';
set variable out = 'out';

create view sales as
from read_csv(getvariable('data') || '/sales.csv',
              types = {'quantity': 'int', 'unit_price': 'decimal(10,2)', 'discount': 'decimal(4,2)', 'shipped_us': 'text'});

copy (
  select order_id, sale_id, updated_at, status, unit_price
  from sales
  qualify row_number() over (partition by order_id order by updated_at desc, sale_id desc) = 1
) to (getvariable('out') || '/latest.parquet');
