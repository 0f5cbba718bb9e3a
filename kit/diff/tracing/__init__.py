"""Following rows through two forests."""
