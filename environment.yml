# Python, Java and one pin. Every other dependency is listed in pyproject.toml.
name: reprokit
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - openjdk=17
  - pip
  - pip:
      # The last release that exports MOJOs without a licence.
      - h2o==3.46.0.11
      - -e .[lightgbm,dask,s3,dev]
