# Loads a supplier's price lists, as a spreadsheet saved them, into PostgreSQL. Bad rows go to a table of their own.
connections:
  dwh: ${env:DWH_URL}

datasets:
  prices:
    read:
      path: prices_*.csv
      decimal: ","
      date_format: "%d.%m.%Y"
      nulls: [n/a]
      total_row: skip
      # Declared, so that a stray word is a bad row and cannot turn its column into text.
      columns:
        Article No: text
        Unit Price: decimal(10,2)
        Stock: int
        Valid From: date
    steps:
      - rename: {Article No: sku, Description: name, Unit Price: price, Stock: stock, Valid From: valid_from}
      - derive:
          name: trim(name)
      - not_null: [sku, price, valid_from]
      - check: stock is null or stock >= 0
    write: {connection: dwh, table: supplier.prices, mode: upsert, key: [sku], latest_by: valid_from}

rejects:
  write: {connection: dwh, table: supplier.rejects, mode: replace}
  max: 10
