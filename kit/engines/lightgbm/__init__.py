"""LightGBM."""

from kit.engines.lightgbm.models import describe, forest, owns
from kit.engines.lightgbm.settings import resolve
from kit.engines.lightgbm.training import check, train
from kit.tables.read import as_table

__all__ = ["as_table", "check", "describe", "forest", "owns", "resolve", "train"]
