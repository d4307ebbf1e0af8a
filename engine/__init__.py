"""Tables in, models out. `train` is all that most callers need.

The public names are these, and those of `arrays`, `errors`, `limits`, `options` and `results`.
"""

from engine.cancellation import Cancellation, cancellable, check_cancelled
from engine.data import Dataset, Encoded, Encoder, ReadOptions, Schema, Table, prepare
from engine.data.keeping import KeepOptions, plain_values
from engine.data.parse.categories import written
from engine.data.rows import rows_to_learn_from
from engine.data.wording import some
from engine.formats.answers import answer_columns
from engine.formats.conversion import convert
from engine.formats.footprint import loading_bytes
from engine.formats.native import dump_model, dump_sample, load_model, load_sample
from engine.formats.onnx import dump_onnx
from engine.inspection.comparison import compare
from engine.inspection.drift import drift, reference_of
from engine.inspection.importance import importance
from engine.inspection.keeping import inspect_model
from engine.inspection.pairing import compare_paired, require_comparable
from engine.inspection.partial_dependence import dependence
from engine.inspection.tree_nodes import view_tree
from engine.inspection.tree_svg import tree_svg
from engine.inspection.tree_text import tree_rules
from engine.kernels.jit import set_spare_cache
from engine.learners.training import fit, train
from engine.models.forest import Forest
from engine.models.metrics import score
from engine.models.model import Model
from engine.models.voting import vote
from engine.monitoring.drift import LARGE_BATCH, report_drift, warn_of_drift
from engine.monitoring.reference import Reference
from engine.parallel import all_cores, limit_threads
from engine.readers import Upload, decompress, parse_json, read_blocks, read_body, read_file, write_csv
from engine.readers.csv.plain import encode_plain_text
from engine.report import render_report, report_policy
from engine.run import Run
from engine.trees.sample import Sample
from engine.warming import compile_all, is_compiled, warm_up

__version__ = "0.2.0"
__all__ = [
    "LARGE_BATCH",
    "Cancellation",
    "Dataset",
    "Encoded",
    "Encoder",
    "Forest",
    "KeepOptions",
    "Model",
    "ReadOptions",
    "Reference",
    "Run",
    "Sample",
    "Schema",
    "Table",
    "Upload",
    "__version__",
    "all_cores",
    "answer_columns",
    "cancellable",
    "check_cancelled",
    "compare",
    "compare_paired",
    "compile_all",
    "convert",
    "decompress",
    "dependence",
    "drift",
    "dump_model",
    "dump_onnx",
    "dump_sample",
    "encode_plain_text",
    "fit",
    "importance",
    "inspect_model",
    "is_compiled",
    "limit_threads",
    "load_model",
    "load_sample",
    "loading_bytes",
    "parse_json",
    "plain_values",
    "prepare",
    "read_blocks",
    "read_body",
    "read_file",
    "reference_of",
    "render_report",
    "report_drift",
    "report_policy",
    "require_comparable",
    "rows_to_learn_from",
    "score",
    "set_spare_cache",
    "some",
    "train",
    "tree_rules",
    "tree_svg",
    "view_tree",
    "vote",
    "warm_up",
    "warn_of_drift",
    "write_csv",
    "written",
]
