-- CSV to Parquet, every column.
set variable data = 'data';
set variable out = 'out';

create view sales as
from read_csv(getvariable('data') || '/sales.csv',
              types = {'quantity': 'int', 'unit_price': 'decimal(10,2)', 'discount': 'decimal(4,2)', 'shipped_us': 'text'});

copy sales to (getvariable('out') || '/sales.parquet');
