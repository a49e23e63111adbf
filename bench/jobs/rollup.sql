-- Two large files joined and summed.
set variable data = 'data';
set variable out = 'out';

create view orders as from read_csv(getvariable('data') || '/orders.csv');
create view sales as
from read_csv(getvariable('data') || '/sales.csv',
              types = {'quantity': 'int', 'unit_price': 'decimal(10,2)', 'discount': 'decimal(4,2)', 'shipped_us': 'text'});

copy (
  select ship_country, priority, year(ordered_on) as year, count(*) as lines,
         sum(cast(unit_price * quantity * (1 - discount) as decimal(18,4))) as revenue
  from sales join orders using (order_id)
  group by all
) to (getvariable('out') || '/revenue.csv');
