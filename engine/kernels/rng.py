"""Random numbers from SplitMix64. The state is a value that callers pass on, so trees share nothing."""

import numpy as np

from engine.kernels.jit import inline

type State = np.uint64
_INCREMENT = np.uint64(0x9E3779B97F4A7C15)


@inline
def _scramble(bits: State) -> State:
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inline
def start_stream(seed: int, index: int) -> State:
    return _scramble(_scramble(np.uint64(seed) + _INCREMENT) + np.uint64(index))


@inline
def draw_below(state: State, bound: int) -> tuple[State, int]:
    """The next state, and a number from 0 to `bound` - 1."""
    state += _INCREMENT
    return state, int(np.int64(_scramble(state) >> np.uint64(11)) * 2.0**-53 * bound)
