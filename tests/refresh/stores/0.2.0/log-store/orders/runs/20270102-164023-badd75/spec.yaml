name: orders
data:
  skip_rows: []
  missing: []
events:
  customer: customer
  date: day
  amount: [amount]
  window: '6 months'
  skip: {}
  repeats: keep
  date_order: year_first
as_of: 2025-10-31
id: customer
features:
  recency_days:
    type: numeric
    weight: 1
    missing: []
    if_missing: impute
    max_missing: 0.5
  orders:
    type: numeric
    weight: 1
    missing: []
    if_missing: impute
    max_missing: 0.5
  spend:
    type: numeric
    weight: 1
    missing: []
    if_missing: impute
    max_missing: 0.5
profile:
  columns: [average_order, tenure_days]
  protected: []
  value: spend
dates: {}
preset: robust
prepare: {scale: zscore}
distance: euclidean
algorithms:
  kmeans: {starts: 25}
k: {min: 3, max: 3}
select: {rule: auto, gap_draws: 0}
sensitivity: {seeds: 10, bootstrap: 50}
sample: {table_rows: 10000000}
labels: {}
require: {}
refresh:
  approval: manual
  stickiness: 0
  calendar: []
  hold: {rows_lost: 0.25, values_lost: 0.2, rewritten: 0.02, unit_ratio: 3}
  propose: {gain: 0.15, refreshes: 3, days: 55, new_group: 0.04}
report:
  formats: []
  paper: A4
  exemplars: false
  tsne: false
compute: {}
keep_input: true
seed: 1
