# The same data, settings and seed, with two columns swapped: column sampling then draws other columns.
experiment: demo-column-order
engine: xgboost
data: synthetic-covertype
target: Cover_Type
task: classification
valid: 0.25
rounds: 20
seed: 0
params: {colsample_bytree: 0.7}
threads: 2
repeats: 2
matrix:
  features:
    - [Elevation, Aspect, Slope, Hillshade_Noon, Horizontal_Distance_To_Hydrology, Horizontal_Distance_To_Roadways]
    - [Elevation, Aspect, Slope, Hillshade_Noon, Horizontal_Distance_To_Roadways, Horizontal_Distance_To_Hydrology]
