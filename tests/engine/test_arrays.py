import pickle

import numpy as np

from engine.arrays import for_kernels


def test_an_array_from_another_process_is_not_copied():
    array = pickle.loads(pickle.dumps(np.ones((3, 2))))  # its dtype is a new object

    assert for_kernels(array) is array


def test_an_array_in_the_other_byte_order_is_converted():
    converted = for_kernels(np.ones((3, 2), np.dtype(float).newbyteorder()))

    assert converted.tobytes() == np.ones((3, 2)).tobytes()
