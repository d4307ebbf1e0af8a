import os
import subprocess
import sys

import numba
import pytest

from engine.kernels.cache import cached, is_on_disk, remove_unused_folders
from tests.processes import ROOT


def double(number):
    return 2 * number


@pytest.fixture
def new_kernel(tmp_path):
    """The kernel as a new process would find it."""
    return lambda: cached(numba.njit(double), [tmp_path])


@pytest.mark.parametrize("kind", ["nbi", "nbc"])
@pytest.mark.parametrize("kept_bytes", [0, 100])
def test_a_damaged_file_is_compiled_again_and_replaced(new_kernel, tmp_path, kind, kept_bytes):
    new_kernel()(1)
    [file] = tmp_path.rglob(f"*.{kind}")
    os.truncate(file, kept_bytes)

    assert new_kernel()(2) == 4
    later = new_kernel()
    assert (later(3), later.stats.cache_hits.total()) == (6, 1)


def test_a_kernel_runs_though_it_cannot_be_saved(new_kernel, monkeypatch):
    def no_space(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr(os, "replace", no_space)

    assert new_kernel()(2) == 4


def test_what_the_first_folder_cannot_take_is_kept_in_the_second(tmp_path):
    (tmp_path / "a file").touch()
    folders = [tmp_path / "a file", tmp_path / "spare"]
    first, later = (cached(numba.njit(double), folders) for _ in range(2))

    assert not is_on_disk(later)
    first(1)
    assert is_on_disk(later)
    assert (later(3), later.stats.cache_hits.total()) == (6, 1)


def test_kernels_of_another_processor_do_not_count_as_compiled():
    def is_compiled(program="", **variables):
        command = [sys.executable, "-c", f"import engine; {program}print(engine.is_compiled())"]
        return subprocess.check_output(command, cwd=ROOT, env=os.environ | variables, text=True).strip()

    assert is_compiled("engine.warm_up(); ") == "True"
    assert is_compiled(NUMBA_CPU_NAME="generic", NUMBA_CPU_FEATURES="-avx") == "False"


def test_only_long_unused_folders_of_other_releases_are_removed(tmp_path):
    for name in "kernels-own", "kernels-old", "kernels-in-use", "other":
        (tmp_path / name).mkdir()
        if name != "kernels-in-use":
            os.utime(tmp_path / name, (0, 0))
    remove_unused_folders(tmp_path / "kernels-own")

    assert {folder.name for folder in tmp_path.iterdir()} == {"kernels-own", "kernels-in-use", "other"}
