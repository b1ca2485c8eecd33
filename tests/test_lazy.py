import pickle
import subprocess
import sys

import numpy
import pytest

import streamdet
import streamdet.methods
from streamdet._lazy import np


def run(code):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_nothing_heavy_is_loaded_before_its_first_use():
    assert run(
        "import sys, streamdet.methods; from streamdet._lazy import np, pl\n"
        "print(len({'numpy', 'polars', 'pydantic', 'sklearn'} & set(sys.modules)), np.int8(3))"
    ) == ["0", "3"]


def test_threads_that_race_for_the_first_use_all_get_the_whole_module():
    assert run(
        "from concurrent.futures import ThreadPoolExecutor; from streamdet._lazy import np, pl\n"
        "use = lambda n: (np.array if n % 2 else pl.Series)([n]).sum()\n"
        "print(*ThreadPoolExecutor(8).map(use, range(8)))"
    ) == list("01234567")


def test_a_lazy_module_is_pickled_as_the_real_one():
    assert pickle.loads(pickle.dumps(np)) is numpy


@pytest.mark.parametrize("package", [streamdet, streamdet.methods])
def test_every_public_name_is_listed_and_loads(package):
    assert set(package.__all__) <= set(dir(package))
    assert [name for name in package.__all__ if not hasattr(package, name)] == []
    with pytest.raises(AttributeError, match=f"'{package.__name__}' has no attribute 'missing'"):
        _ = package.missing
