name: shop
data:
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
refresh: {approval: manual}
report:
  formats: []
  paper: A4
  exemplars: true
  tsne: auto
compute: {}
seed: 1
