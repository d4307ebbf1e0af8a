"""Tables in, models out. `train` is all that most callers need.

The public names are these, and those of `arrays`, `errors`, `limits`, `options` and `results`.
"""

from engine.cancellation import Cancellation, cancellable, check_cancelled
from engine.data import Dataset, Encoded, Encoder, ReadOptions, Schema, Table, prepare
from engine.data.parse.categories import written
from engine.data.rows import rows_to_learn_from
from engine.formats.footprint import loading_bytes
from engine.formats.native import dump_model, dump_sample, load_model, load_sample
from engine.inspection.comparison import compare
from engine.inspection.importance import importance
from engine.inspection.partial_dependence import dependence
from engine.inspection.tree_nodes import view_tree
from engine.inspection.tree_svg import tree_svg
from engine.inspection.tree_text import tree_rules
from engine.learners.training import fit, train
from engine.models.bagged_loess import BaggedLoess
from engine.models.forest import Forest
from engine.models.metrics import score
from engine.models.model import Model
from engine.models.voting import vote
from engine.parallel import all_cores, limit_threads
from engine.readers import Upload, decompress, parse_json, read_body, write_csv
from engine.readers.csv.plain import encode_plain_text
from engine.run import Run
from engine.trees.sample import Sample
from engine.warming import compile_all, is_compiled, warm_up

__all__ = [
    "BaggedLoess",
    "Cancellation",
    "Dataset",
    "Encoded",
    "Encoder",
    "Forest",
    "Model",
    "ReadOptions",
    "Run",
    "Sample",
    "Schema",
    "Table",
    "Upload",
    "all_cores",
    "cancellable",
    "check_cancelled",
    "compare",
    "compile_all",
    "decompress",
    "dependence",
    "dump_model",
    "dump_sample",
    "encode_plain_text",
    "fit",
    "importance",
    "is_compiled",
    "limit_threads",
    "load_model",
    "load_sample",
    "loading_bytes",
    "parse_json",
    "prepare",
    "read_body",
    "rows_to_learn_from",
    "score",
    "train",
    "tree_rules",
    "tree_svg",
    "view_tree",
    "vote",
    "warm_up",
    "write_csv",
    "written",
]
