# Keeps each customer's history from nightly snapshots: one row for each version, with valid_from and valid_to.
# It has no `rejects`, since a customer whose row was set aside would count as gone.
connections:
  dwh: ${env:DWH_URL}

datasets:
  customers:
    read: customers_${day}.csv
    steps:
      # Every column is compared, and exported_at would make a new version each night.
      - select: [id, name, city]
    write:
      connection: dwh
      table: crm.customer_history
      mode: scd2
      key: [id]
      as_of: ${day}
      missing: close
