"""XGBoost, on the CPU and on CUDA."""

from kit.engines.xgboost.models import as_table, describe, forest, owns
from kit.engines.xgboost.settings import resolve
from kit.engines.xgboost.training import check, train

__all__ = ["as_table", "check", "describe", "forest", "owns", "resolve", "train"]
