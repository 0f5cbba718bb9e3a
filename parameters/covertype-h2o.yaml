# H2O GBM on the first 12 columns of Covertype. Run it on each machine, then: reprokit compare covertype-h2o
experiment: covertype-h2o
engine: h2o
data: covertype  # downloaded by scikit-learn; for a file of your own, add: -p data PATH
target: Cover_Type
task: classification
features:
  - Elevation
  - Aspect
  - Slope
  - Horizontal_Distance_To_Hydrology
  - Vertical_Distance_To_Hydrology
  - Horizontal_Distance_To_Roadways
  - Hillshade_9am
  - Hillshade_Noon
  - Hillshade_3pm
  - Horizontal_Distance_To_Fire_Points
  - Wilderness_Area1
  - Wilderness_Area2
rounds: 50
seed: 1234
params: {score_tree_interval: 2}
repeats: 2
