# Cleans a sales export, sets its bad rows aside, and sums the revenue of each country.
params:
  out: out

datasets:
  customers:
    read: customers.csv

  sales:
    read:
      path: sales_*.csv
      columns:
        quantity: int
        unit_price: decimal(10,2)
    steps:
      - not_null: [customer_id]
      - check: quantity > 0
      - derive:
          status: lower(trim(status))
          net: unit_price * quantity
      - lookup: {with: customers, on: [customer_id], columns: [country]}
      - filter: status = 'shipped'
    write: ${out}/sales.parquet

  revenue:
    from: sales
    steps:
      - aggregate:
          by: [country]
          values:
            orders: count(*)
            revenue: sum(net)
      - sort: [revenue desc]
    write: ${out}/revenue.csv

rejects:
  write: ${out}/rejects.jsonl
  max: 5
