# Workflows over the benchmark's data, each in a careless order and in the best order that can be written by hand.
# The last dataset is written. `sales`, `orders`, `customers`, `products` and `stores` are the CSV files.
late filter (SWA):
  careless:
    result:
      from: sales
      steps:
        - &digest {derive: {digest: sha256(note)}}
        - &words {derive: {words: "regexp_replace(note, '[0-9]+', '#')"}}
        - &recent {filter: "sold_on >= date '2025-10-01'"}
  best:
    result: {from: sales, steps: [*recent, *digest, *words]}

costly filter first (SWA):
  careless:
    result:
      from: sales
      steps:
        - &sampled {filter: "md5(note) < '8'"}
        - &pattern {filter: "regexp_matches(note, '(gift|promo).* [0-9]{5}$')"}
        - &large {filter: quantity = 50}
  best:
    result: {from: sales, steps: [*large, *pattern, *sampled]}

selective lookup last (SWA):
  careless:
    result:
      from: sales
      steps:
        - &customer {lookup: {with: customers, on: [customer_id], columns: [email]}}
        - &product {lookup: {with: products, on: [product_id], columns: [product]}}
        - &label {derive: {label: md5(email || product)}}
        - &store {lookup: {with: stores, on: [store_code], columns: [region]}}
        - &north {filter: "region = 'north' and channel = 'app'"}
        - &labels {select: [sale_id, label]}
  best:
    result:
      from: sales
      steps: [{filter: "channel = 'app'"}, *store, {filter: "region = 'north'"}, *product, *customer, *label, *labels]

filters after joins (DIS):
  careless:
    result:
      from: sales
      steps:
        - {join: {with: orders, on: [order_id]}}
        - join: {with: products, on: [product_id]}
        - &shout {derive: {shout: "upper(regexp_replace(product, '[aeiou]', '', 'g'))"}}
        - &gifts {filter: "category = 'gift'"}
        - &urgent {filter: "priority = '1-urgent'"}
        - &shouts {select: [sale_id, shout, ship_country, note]}
  best:
    gifts: {from: products, steps: [*gifts, *shout]}
    urgent: {from: orders, steps: [*urgent]}
    result:
      from: sales
      steps: [{join: {with: gifts, on: [product_id]}}, {join: {with: urgent, on: [order_id]}}, *shouts]

filter after a union (DIS):
  careless:
    remarks:
      from: orders
      steps: &remarks
        - derive: {day: ordered_on, digest: sha256(instructions)}
        - &digests {select: [order_id, day, digest]}
    result:
      from: sales
      steps:
        - &notes {derive: {day: sold_on, digest: sha256(note)}}
        - *digests
        - union: remarks
        - filter: "day < date '2020-02-01'"
  best:
    remarks: {from: orders, steps: [{filter: "ordered_on < date '2020-02-01'"}, {together: *remarks}]}
    result: {from: sales, steps: [{filter: "sold_on < date '2020-02-01'"}, *notes, *digests, {union: remarks}]}

work on both inputs of a union (FAC):
  careless:
    remarks:
      from: orders
      steps: [&as_note {rename: {instructions: note, ordered_on: sold_on}}, *digest, &kept {select: [sold_on, digest]}]
    result:
      from: sales
      steps: [*digest, *kept, {union: remarks}, &daily {dedupe: {key: [sold_on]}}]
  best:
    remarks: {from: orders, steps: [*as_note, &plain {select: [sold_on, note]}]}
    result: {from: sales, steps: [*plain, {union: remarks}, *daily, *digest, *kept]}

filter after an aggregate (SWA):
  careless:
    result:
      from: sales
      steps:
        - &baskets {aggregate: {by: [order_id, store_code], values: {notes: count(distinct note), last: max(updated_at)}}}
        - &one_store {filter: "store_code = 'S-0042'"}
  best:
    result: {from: sales, steps: [*one_store, *baskets]}
