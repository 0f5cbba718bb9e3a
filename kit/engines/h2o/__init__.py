"""H2O's GBM and DRF."""

from kit.engines.h2o.jvm import find_java
from kit.engines.h2o.models import as_table, describe, forest, owns
from kit.engines.h2o.settings import resolve
from kit.engines.h2o.training import check, train

__all__ = ["as_table", "check", "describe", "find_java", "forest", "owns", "resolve", "train"]
