"""Tables in, models out. `train` is all that most callers need."""

from engine.comparison import compare
from engine.formats.native import dump_model, dump_sample, load_model, load_sample
from engine.insight import dependence, importance
from engine.learners.training import fit, train
from engine.models.model import Model
from engine.models.sample import Sample
from engine.models.voting import vote
from engine.pictures import tree_svg
from engine.run import Cancellation, Run
from engine.views import tree_rules, view_tree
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
