# Two marts from three raw tables: each customer's history, and each order's payments by method.
# Orders and payments feed several branches, and are still read once.
params:
  data: .
  out: out

datasets:
  raw_customers:
    read: ${data}/raw_customers.csv
    steps:
      - rename: {id: customer_id}
      - not_null: [customer_id]
      - unique: [customer_id]

  raw_orders:
    read: ${data}/raw_orders.csv
    steps:
      - rename: {id: order_id, user_id: customer_id}
      - unique: [order_id]
      - foreign_key: {with: raw_customers, on: [customer_id]}
      - check: status in ('placed', 'shipped', 'completed', 'return_pending', 'returned')

  payments:
    read: ${data}/raw_payments.csv
    steps:
      - rename: {id: payment_id}
      - check: payment_method in ('credit_card', 'coupon', 'bank_transfer', 'gift_card')
      - derive:
          amount: amount * 0.01

  order_history:
    from: raw_orders
    steps:
      - aggregate:
          by: [customer_id]
          values:
            first_order: min(order_date)
            most_recent_order: max(order_date)
            number_of_orders: count(*)

  spending:
    from: payments
    steps:
      - lookup: {with: raw_orders, on: [order_id], columns: [customer_id]}
      - aggregate:
          by: [customer_id]
          values:
            customer_lifetime_value: sum(amount)

  customers:
    from: raw_customers
    steps:
      - join: {with: order_history, on: [customer_id], how: left}
      - join: {with: spending, on: [customer_id], how: left}
      - sort: [customer_id]
    write: ${out}/customers.csv

  order_payments:
    from: payments
    steps:
      - aggregate:
          by: [order_id]
          values:
            credit_card_amount: sum(case when payment_method = 'credit_card' then amount else 0 end)
            coupon_amount: sum(case when payment_method = 'coupon' then amount else 0 end)
            bank_transfer_amount: sum(case when payment_method = 'bank_transfer' then amount else 0 end)
            gift_card_amount: sum(case when payment_method = 'gift_card' then amount else 0 end)
            amount: sum(amount)

  orders:
    from: raw_orders
    steps:
      - join: {with: order_payments, on: [order_id], how: left}
      - sort: [order_id]
    write: ${out}/orders.csv
