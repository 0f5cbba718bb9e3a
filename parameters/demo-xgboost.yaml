# XGBoost's histogram method gives one model for any number of threads, although its files differ.
experiment: demo-xgboost
engine: xgboost
data: synthetic-covertype
target: Cover_Type
task: classification
valid: 0.25
rounds: 20
seed: 0
params: {subsample: 0.5}
repeats: 2
matrix:
  threads: [1, 2]
