import argparse
from pathlib import Path

from benchmarks.serving import SETS, measure, table

parser = argparse.ArgumentParser(prog="python -m benchmarks.serving")
parser.add_argument("sets", nargs="*", default=SETS)
parser.add_argument("--data-dir", type=Path, default=Path(), help="the folder that holds spam.csv")
parser.add_argument("--seconds", type=int, default=2, help="of each load; a figure is the median of three")
arguments = parser.parse_args()
print(table(measure(arguments.sets, arguments.data_dir, arguments.seconds)))
