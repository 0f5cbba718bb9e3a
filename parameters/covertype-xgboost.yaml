# XGBoost with row and column sampling on Covertype, on the CPU and on CUDA. Without a GPU, add: -p device cpu
experiment: covertype-xgboost
engine: xgboost
data: covertype  # downloaded by scikit-learn; for a file of your own, add: -p data PATH
target: Cover_Type
task: classification
valid: 0.25
rounds: 1000
seed: 0
params: {subsample: 0.5, colsample_bytree: 0.5, colsample_bylevel: 0.5}
repeats: 2
matrix:
  device: [cpu, cuda]
