import os
import subprocess
import sys
from pathlib import Path

PROGRAM = """
import hashlib, sys
sys.path.append("tests/engine")
import engine, naive

for n_classes in 0, 4:
    frame, labels, options = naive.random_table(0, 3000, n_classes, n_levels=400)
    model = engine.train(frame, labels, n_trees=20, **options)
    print(hashlib.sha256(engine.dump_model(model) + model.predict(frame).tobytes()).hexdigest())
"""


def fingerprints(**variables):
    command, root = [sys.executable, "-c", PROGRAM], Path(__file__).parents[2]
    return subprocess.check_output(command, cwd=root, env=os.environ | variables, text=True).split()


def test_a_processor_without_wide_vectors_makes_the_same_model():
    first, second = fingerprints()

    assert fingerprints(NUMBA_CPU_NAME="generic") == [first, second]
