name: shop
data:
  skip_rows: []
  missing: []
id: id
features:
  spend:
    type: numeric
    weight: 1.0
    missing: []
    if_missing: skip
    max_missing: 0.5
  visits:
    type: numeric
    weight: 1.0
    missing: []
    if_missing: skip
    max_missing: 0.5
  plan:
    type: nominal
    weight: 1.0
    missing: []
    if_missing: skip
    max_missing: 0.5
profile:
  columns: []
  protected: []
dates: {}
preset: robust
prepare: {scale: zscore}
distance: gower
algorithms:
  pam: {}
k: {min: 3, max: 3}
select: {rule: auto, gap_draws: 0}
sensitivity: {seeds: 1, bootstrap: 10}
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
  tsne: auto
compute: {}
keep_input: true
seed: 1
