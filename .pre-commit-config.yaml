# CI's checks of lint and types, with the tools that the dev extra puts in .venv.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: .venv/bin/ruff check --force-exclude
        language: system
        types: [python]
      - id: ruff-format
        name: ruff format
        entry: .venv/bin/ruff format --force-exclude
        language: system
        types: [python]
      - id: mypy
        name: mypy --strict
        entry: .venv/bin/mypy --strict
        language: system
        types_or: [python, toml]
        pass_filenames: false  # a change in one file can break the types of another
