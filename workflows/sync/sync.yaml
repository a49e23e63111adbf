# Keeps three MySQL tables in step in PostgreSQL. Each run publishes all three in one transaction.
connections:
  shop: ${env:SHOP_URL}
  dwh: ${env:DWH_URL}

datasets:
  # Large tables with a time of last change: only new and changed rows are read, and deletes are not seen.
  customers:
    read: {connection: shop, table: customers, incremental: {cursor: updated_at}}
    write: {connection: dwh, table: shop.customers, mode: upsert, key: [id], new_columns: add}

  orders:
    read: {connection: shop, table: orders, incremental: {cursor: updated_at, lookback: 1h}}
    write: {connection: dwh, table: shop.orders, mode: upsert, key: [id], new_columns: add}

  # A table whose rows are deleted, or that has no such time, is copied whole.
  products:
    read: {connection: shop, table: products}
    write: {connection: dwh, table: shop.products, mode: replace, new_columns: add}
