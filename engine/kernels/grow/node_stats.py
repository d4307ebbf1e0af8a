"""Sum up a node's rows, and lay them out for the search."""

import numpy as np

from engine.arrays import Floats, Int32s
from engine.kernels.grow.workspace import InBag, Node, Ranked, Search, Workspace
from engine.kernels.jit import inline
from engine.kernels.simd import (
    WIDTH,
    as_integers,
    count,
    greatest,
    higher,
    inside,
    least,
    load,
    lower,
    peek,
    positions,
    repeat,
    store,
    store_chosen,
    total,
    where,
)

QUANTA = 2.0**30


@inline
def measure(table: Ranked, start: int, size: int, work: Workspace) -> Node:
    if table.n_classes:
        return _measure_classes(work.rows, start, size, work.search)
    return _measure_numbers(work.rows, start, size, work.search)


@inline
def _measure_numbers(rows: InBag, start: int, size: int, search: Search) -> Node:
    # Sums are taken from one of the targets, so that 1e9 and 1e9 + 1 differ as clearly as 0 and 1.
    origin = peek(rows.targets, start)
    if size == 1:
        return Node(start, size, peek(rows.weights, start), origin, 0.0, 1, start)
    weights = moments = lows = highs = repeat(0.0)
    for at in range(0, size, WIDTH):
        weight = where(inside(at, size), load(rows.weights, start + at), 0.0)
        offset = where(inside(at, size), load(rows.targets, start + at) - origin, 0.0)
        weights += weight
        moments += weight * offset
        lows, highs = lower(lows, offset), higher(highs, offset)
    node_weight, spread = total(weights), greatest(highs) - least(lows)
    node = Node(start, size, node_weight, origin + total(moments) / node_weight, spread, 1, len(rows.ids))
    if spread > 0:
        _lay_out_numbers(rows, node, search)
    return node


@inline
def _lay_out_numbers(rows: InBag, node: Node, search: Search) -> None:
    scale = QUANTA / node.weight
    amounts, quanta = repeat(0.0), repeat(np.int32(0))
    for at in range(0, node.size, WIDTH):
        weight = where(inside(at, node.size), load(rows.weights, node.start + at), 0.0)
        amount = weight * (load(rows.targets, node.start + at) - node.mean)
        amount_quanta = as_integers(amount * (scale / max(node.spread, 1e-200)))
        store(rows.weights, node.amounts_start + at, amount)
        store(search.amount_quanta, at, amount_quanta)
        amounts += amount
        quanta += amount_quanta
    search.run_stops[0], search.run_totals[0], search.run_quanta[0] = node.size, total(amounts), total(quanta)
    search.run_quanta[1] = _quantise(rows.weights, node.start, 0, node.size, scale, search.weight_quanta)


@inline
def _measure_classes(rows: InBag, start: int, size: int, search: Search) -> Node:
    # Rows start in order of class and splits keep that order, so a node's classes come in runs.
    if peek(rows.targets, start) == peek(rows.targets, start + size - 1):
        return Node(start, size, sum_between(rows.weights, start, start + size), 0.0, 0.0, 1, start)
    n_runs = 0
    for at in range(0, size - 1, WIDTH):
        changes = (load(rows.targets, start + at) != load(rows.targets, start + at + 1)) & inside(
            at, size - 1
        )
        store_chosen(search.run_stops, n_runs, positions() + (at + 1), changes)
        n_runs += count(changes)
    search.run_stops[n_runs] = size
    first, weight = 0, 0.0
    for run in range(n_runs + 1):
        search.run_totals[run] = sum_between(rows.weights, start + first, start + search.run_stops[run])
        first, weight = search.run_stops[run], weight + search.run_totals[run]
    node = Node(start, size, weight, 0.0, 1.0, n_runs + 1, start)
    _lay_out_classes(rows, node, search)
    return node


@inline
def _lay_out_classes(rows: InBag, node: Node, search: Search) -> None:
    first, all_quanta = 0, 0
    for run in range(node.n_runs):
        stop = search.run_stops[run]
        quanta = _quantise(rows.weights, node.start, first, stop, QUANTA / node.weight, search.amount_quanta)
        search.run_quanta[run] = quanta
        first, all_quanta = stop, all_quanta + quanta
    search.run_quanta[node.n_runs] = all_quanta


@inline
def _quantise(weights: Floats, start: int, first: int, stop: int, scale: float, quanta: Int32s) -> int:
    sums = repeat(np.int32(0))
    for at in range(first, stop, WIDTH):
        # At least one quantum each, so that no side of a split is weightless.
        vector = as_integers(where(inside(at, stop), higher(load(weights, start + at) * scale, 1.0), 0.0))
        store(quanta, at, vector)
        sums += vector
    return int(total(sums))


@inline
def sum_between(values: Floats, first: int, stop: int) -> float:
    sums = repeat(0.0)
    for at in range(first, stop, WIDTH):
        sums += where(inside(at, stop), load(values, at), 0.0)
    return float(total(sums))
