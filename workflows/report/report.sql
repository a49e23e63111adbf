-- The sales example's files, reported on in SQL: revenue by country and month with subtotals, and idle customers.
set variable out = 'out';

create view customers as from '../sales/customers.csv';

create view shipped as
select *, unit_price * try_cast(quantity as int) as net
from read_csv('../sales/sales_*.csv', types = {'quantity': 'text', 'unit_price': 'decimal(10,2)'})
where lower(trim(status)) = 'shipped' and net > 0;

copy (
  select country, strftime(sold_on, '%Y-%m') as month, sum(net) as revenue
  from shipped join customers using (customer_id)
  group by rollup (country, month)
  order by country, month
) to (getvariable('out') || '/revenue.csv');

copy (
  select customer_id, segment
  from customers c
  where not exists (from shipped s where s.customer_id = c.customer_id and s.sold_on >= date '2026-02-01')
  order by customer_id
) to (getvariable('out') || '/idle.csv');
