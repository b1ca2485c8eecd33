"""Arrays as blobs."""

import io

import numpy as np


def packed(array: np.ndarray) -> bytes:
    """As `np.save` writes it, which would copy it twice."""
    array = np.asarray(array, order="C")
    np.lib.format.write_array_header_1_0(
        header := io.BytesIO(), np.lib.format.header_data_from_array_1_0(array)
    )
    return b"".join([header.getvalue(), array.reshape(-1).view(np.uint8).data])


def unpacked(blob: bytes) -> np.ndarray:
    array: np.ndarray = np.load(io.BytesIO(blob), allow_pickle=False)
    return array
