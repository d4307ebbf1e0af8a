"""Loss and time beside the peers, on the twenty tables and on others; then the traps."""

from benchmarks.accuracy import losses, tables
from benchmarks.accuracy.learners import LEARNERS, REFERENCE
from benchmarks.accuracy.traps import TRAPS
from benchmarks.measuring import command_line

SETS = {"twenty": tables.TWENTY, "untouched": tables.UNTOUCHED}

if __name__ == "__main__":
    parser = command_line(__doc__)
    parser.add_argument("parts", nargs="*", default=[*SETS, *TRAPS], help=", ".join([*SETS, *TRAPS]))
    parser.add_argument("--learners", nargs="+", default=list(LEARNERS), choices=list(LEARNERS))
    parser.add_argument("--algorithm", default="random_forest", help="for the traps")
    arguments = parser.parse_args()
    names = list(dict.fromkeys([*arguments.learners, REFERENCE]))
    for part in arguments.parts:
        if part in SETS:
            results = losses.measure(SETS[part], names, arguments.data_dir)
            print(
                losses.summary(results, names),
                losses.by_table(results, names),
                sep="\n\n",
                end="\n\n",
                flush=True,
            )
        else:
            print(TRAPS[part]({"algorithm": arguments.algorithm}), end="\n\n", flush=True)
