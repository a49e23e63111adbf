# Joins orders in PostgreSQL with customers in MongoDB and a catalogue in XML, into a table and a Parquet file.
params:
  out: out

connections:
  dwh: ${env:DWH_URL}
  crm: ${env:CRM_URL}

datasets:
  customers:
    read: {connection: crm, table: customers}
    steps:
      - derive:
          customer: name
          country: address.country

  items:
    read:
      path: catalog.xml
      record: item
      columns:
        sku: text
        price: decimal(10,2)
    steps:
      - rename: {name: item}

  lines:
    read: {connection: dwh, table: sales.orders}
    steps:
      # An order for an unknown item is a bad row; one from an unknown customer is kept, with NULLs.
      - foreign_key: {with: items, on: [sku]}
      - lookup: {with: items, on: [sku], columns: [item, price]}
      - lookup: {with: customers, on: [customer_id], columns: [customer, country]}
      - derive:
          net: price * quantity
      - select: [id, customer, country, item, net]
    write:
      - {connection: dwh, table: sales.order_lines, mode: replace}
      - ${out}/order_lines.parquet

rejects: ${out}/rejects.jsonl
