"""The one columnar tree model, its scorer, and one reader per file format."""
