import os
import subprocess
import sys
from pathlib import Path

import pytest
from llvmlite.binding import get_host_cpu_features

PROGRAM = """
import hashlib, sys
sys.path.append("tests/engine")
import engine, naive

for n_classes in 0, 4:
    frame, labels, options = naive.random_table(0, 3000, n_classes, n_levels=400)
    small = frame.drop("kind"), {"task": options["task"], "max_depth": 4}
    for table, chosen in (frame, options), small:
        model = engine.train(table, labels, n_trees=20, **chosen)
        answers = [model.predict(rows).tobytes() for rows in [table[:1], table[:99]] + [table] * 9]
        print(hashlib.sha256(engine.dump_model(model) + b"".join(answers)).hexdigest())
"""
AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma,+bmi,+bmi2,+popcnt,+lzcnt"}


def fingerprints(**variables):
    command, root = [sys.executable, "-c", PROGRAM], Path(__file__).parents[3]
    return subprocess.check_output(command, cwd=root, env=os.environ | variables, text=True).split()


@pytest.fixture(scope="module")
def native():
    return fingerprints()


@pytest.mark.parametrize("processor", [{"NUMBA_CPU_NAME": "generic"}, AVX2], ids=["generic", "AVX2"])
def test_a_processor_with_narrower_vectors_makes_the_same_model(native, processor):
    if processor is AVX2 and not get_host_cpu_features().get("avx512f"):
        pytest.skip("this processor has nothing wider to compare with")

    assert len(set(native)) == 4
    assert fingerprints(**processor) == native
