"""A Forest as a Parquet node table, the form in which a run stores it."""

from __future__ import annotations

import json
from dataclasses import fields

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from kit.arrow import from_numpy, to_numpy
from kit.trees.forest import Forest, Nodes, Trees
from kit.trees.spec import Spec

_PLAIN = [field.name for field in fields(Nodes) if field.name not in ("categories", "category_count", "leaf")]
_PER_TREE = {"size": np.int32, "round": np.int32, "output": np.int32, "weight": np.float64}
_METADATA = b"reprokit"


def write_forest(forest: Forest) -> bytes:
    nodes = forest.nodes
    columns = {"tree": from_numpy(forest.tree_of)} | {
        name: from_numpy(getattr(nodes, name)) for name in _PLAIN
    }
    columns |= {f"leaf_{index}": from_numpy(nodes.leaf[:, index]) for index in range(forest.width)}
    if len(nodes.categories):
        offsets = from_numpy(np.append(nodes.category_start, len(nodes.categories)))
        columns["categories"] = pa.LargeListArray.from_arrays(offsets, from_numpy(nodes.categories))
    trees = {name: getattr(forest.trees, name).tolist() for name in _PER_TREE}
    # The standard json module keeps NaN and infinity, which an intercept or a weight can be.
    header = json.dumps({"spec": msgspec.to_builtins(forest.spec), "trees": trees})
    sink = pa.BufferOutputStream()
    pq.write_table(
        pa.table(columns, metadata={_METADATA: header}),
        sink,
        compression="snappy",
        use_dictionary=["tree", "feature", "missing_type"],
        row_group_size=max(len(nodes), 1),
    )
    return sink.getvalue().to_pybytes()


def read_forest(content: bytes) -> Forest:
    file = pq.ParquetFile(pa.BufferReader(content))
    header = json.loads(file.schema_arrow.metadata[_METADATA])
    table = file.read([name for name in file.schema_arrow.names if name != "tree"])
    counts, codes = np.zeros(len(table), np.int32), np.zeros(0, np.int32)
    if "categories" in table.column_names:
        sets = table["categories"].combine_chunks()
        counts, codes = np.diff(to_numpy(sets.offsets)).astype(np.int32), to_numpy(sets.values)
    nodes = Nodes(
        **{name: to_numpy(table[name]) for name in _PLAIN},
        category_count=counts,
        categories=codes,
        leaf=np.column_stack(
            [to_numpy(table[name]) for name in table.column_names if name.startswith("leaf_")]
        ),
    )
    trees = Trees(**{name: np.array(header["trees"][name], dtype) for name, dtype in _PER_TREE.items()})
    return Forest(msgspec.convert(header["spec"], Spec), trees, nodes).validated()
