"""Tables in, models out. `train` is all that most callers need."""

from engine.formats.native import dump_model, dump_sample, load_model, load_sample
from engine.inspection.comparison import compare
from engine.inspection.importance import importance
from engine.inspection.partial_dependence import dependence
from engine.inspection.tree_nodes import view_tree
from engine.inspection.tree_svg import tree_svg
from engine.inspection.tree_text import tree_rules
from engine.learners.training import fit, train
from engine.models.model import Model
from engine.models.sample import Sample
from engine.models.voting import vote
from engine.run import Cancellation, Run
from engine.warming import compile_all, is_compiled, warm_up

__all__ = [
    "Cancellation",
    "Model",
    "Run",
    "Sample",
    "compare",
    "compile_all",
    "dependence",
    "dump_model",
    "dump_sample",
    "fit",
    "importance",
    "is_compiled",
    "load_model",
    "load_sample",
    "train",
    "tree_rules",
    "tree_svg",
    "view_tree",
    "vote",
    "warm_up",
]
