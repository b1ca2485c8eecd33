"""Arrays as blobs."""

import io

import numpy as np


def packed(array: np.ndarray) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return buffer.getvalue()


def packed_matrix(numbers: np.ndarray) -> bytes:
    """The same for a large one in C order, which `np.save` would copy twice."""
    npy = np.lib.format
    npy.write_array_header_1_0(header := io.BytesIO(), npy.header_data_from_array_1_0(numbers))
    return b"".join([header.getvalue(), numbers.data])


def unpacked(blob: bytes) -> np.ndarray:
    array: np.ndarray = np.load(io.BytesIO(blob), allow_pickle=False)
    return array
