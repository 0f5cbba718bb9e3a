# One seed and one thread count give one model, each time in a fresh kernel.
experiment: demo-xgboost
engine: xgboost
data: synthetic-covertype
target: Cover_Type
task: classification
valid: 0.25
rounds: 20
seed: 0
params: {subsample: 0.5}
threads: 2
repeats: 3
