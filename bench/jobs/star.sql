-- A fact table joined to three dimensions.
set variable data = 'data';
set variable out = 'out';

create view customers as from read_csv(getvariable('data') || '/customers.csv');
create view products as from read_csv(getvariable('data') || '/products.csv', types = {'unit_cost': 'decimal(10,2)'});
create view stores as from read_csv(getvariable('data') || '/stores.csv');
create view sales as
from read_csv(getvariable('data') || '/sales.csv',
              types = {'quantity': 'int', 'unit_price': 'decimal(10,2)', 'discount': 'decimal(4,2)', 'shipped_us': 'text'});

copy (
  select sale_id, sold_on, country, segment, category, region, quantity,
         cast(unit_price * quantity * (1 - discount) as decimal(18,4)) as net,
         cast(unit_cost * quantity as decimal(18,2)) as cost
  from sales
  join customers using (customer_id)
  join products using (product_id)
  join stores using (store_code)
) to (getvariable('out') || '/facts.parquet');
