-- One cleaned dataset that feeds three targets.
set variable data = 'data';
set variable out = 'out';

create view sales as
from read_csv(getvariable('data') || '/sales.csv',
              types = {'quantity': 'int', 'unit_price': 'decimal(10,2)', 'discount': 'decimal(4,2)', 'shipped_us': 'text'});

create view clean as
select sale_id, customer_id, product_id, channel, sold_on,
       lower(trim(status)) as status,
       cast(strptime(shipped_us, '%m/%d/%Y') as date) as shipped_on,
       cast(unit_price * quantity * (1 - discount) as decimal(18,4)) as net
from sales
where customer_id is not null;

copy (
  from clean where status = 'returned'
) to (getvariable('out') || '/returns.parquet');

copy (
  select sold_on, channel, count(*) as lines, sum(net) as revenue from clean group by all
) to (getvariable('out') || '/daily.csv');

copy (
  select customer_id, sum(net) as revenue, max(shipped_on) as last_shipped from clean group by all
) to (getvariable('out') || '/customers.parquet');
