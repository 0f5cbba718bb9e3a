# H2O's GBM twice, each time in a JVM of its own. Its files always hash differently.
experiment: demo-h2o
engine: h2o
data: synthetic-covertype
target: Cover_Type
task: classification
valid: 0.25
rounds: 10
seed: 1234
threads: 2
repeats: 2
