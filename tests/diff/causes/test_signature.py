from dataclasses import replace

import numpy as np
import pytest

from kit.diff.causes.signature import Mechanism, read_signature
from kit.diff.trees.tree_diff import TreeDiff
from tests.trees.scoring.models import training_data, xgboost_model


@pytest.mark.parametrize(("cover", "mechanism"), [(600, Mechanism.BINS), (np.nan, Mechanism.UNCLEAR)])
def test_another_cut_shows_other_bins_only_where_the_covers_show_the_same_rows(cover, mechanism):
    _, forest = xgboost_model(*training_data(), categorical=False)
    nodes = forest.nodes
    nodes = replace(nodes, cover=np.full(len(nodes), cover), gain=np.full(len(nodes), np.nan))
    a, b = (replace(forest, nodes=replace(nodes, threshold=nodes.threshold * by)) for by in (1, 2))
    assert read_signature(TreeDiff(a, b, tol=0)).mechanism == mechanism
