from benchmarks.measuring import command_line
from benchmarks.serving import throughput

parser = command_line(throughput.__doc__)
parser.prog = "python -m benchmarks.serving"
parser.add_argument("sets", nargs="*", default=throughput.SETS)
parser.add_argument("--seconds", type=int, default=1, help="of each load; a figure is the median of three")
arguments = parser.parse_args()
print(
    throughput.table(throughput.measure(arguments.data_dir, tuple(arguments.sets), seconds=arguments.seconds))
)
