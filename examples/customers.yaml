name: customers
data: customers.csv
id: customer_id
population: Simulated customers of an online shop who ordered in the last 12 months

features:
  orders: {type: numeric, min: 1}
  average_basket: {type: numeric, min: 0}
  days_since_order: {type: numeric, min: 0, max: 365}
  tenure_months: {type: numeric, min: 0}
  discount_share: {type: numeric, min: 0, max: 1}
  channel: {type: nominal, levels: [app, store, web]}

# These describe the segments but take no part in finding them.
profile:
  columns: [annual_spend, age, churned]
  benchmark: legacy_tier
  protected: [gender]

k: {min: 2, max: 8}
seed: 1
