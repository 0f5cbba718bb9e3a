# Set up with: .venv/bin/pre-commit install. The tools are those that `make setup` installed.
repos:
  - repo: local
    hooks:
      - id: strip-outputs
        name: Keep outputs out of notebooks
        entry: .venv/bin/nbstripout --keep-id
        language: system
        types: [jupyter]
      - id: ruff-check
        name: ruff check
        entry: .venv/bin/ruff check --fix
        language: system
        types_or: [python, jupyter]
      - id: ruff-format
        name: ruff format
        entry: .venv/bin/ruff format
        language: system
        types_or: [python, jupyter]
