"""MQL5's ONNX functions on real onnxruntime, as strict about shapes and types as the terminal."""

import ctypes
import functools
import math

import numpy as np

from offline.model.runtime import open_session

RUN_FAILED, WRONG_COUNT, BAD_VALUE, BAD_TYPE, BAD_SIZE, WRONG_DIMENSION = range(5803, 5809)
TYPES = {"tensor(double)": np.dtype(np.float64), "tensor(float)": np.dtype(np.float32)}


class Tensor(ctypes.Structure):
    _fields_ = (("data", ctypes.c_void_p), ("count", ctypes.c_long), ("item_bytes", ctypes.c_long))

    def array(self):
        memory = (ctypes.c_char * (self.count * self.item_bytes)).from_address(self.data)
        return np.frombuffer(memory, f"f{self.item_bytes}")


@functools.lru_cache(maxsize=8)
def _open(graph):
    session = open_session(graph)
    ports = [*session.get_inputs(), *session.get_outputs()]
    return session, len(session.get_inputs()), [(port.name, TYPES[port.type], port.shape) for port in ports]


class OnnxHost:
    def __init__(self):
        self.graphs, self.shapes = [], []
        self.last_inputs = ()
        self.error = 0  # set it to make every run fail
        long, whole, flag = ctypes.c_long, ctypes.c_int, ctypes.c_bool
        self.callbacks = (
            ctypes.CFUNCTYPE(long, ctypes.c_void_p, long)(self.create),
            ctypes.CFUNCTYPE(whole, long, flag, long, ctypes.POINTER(ctypes.c_ulong), whole)(self.set_shape),
            ctypes.CFUNCTYPE(whole, long, flag, ctypes.POINTER(Tensor), whole)(self.run),
        )

    def create(self, data, size):
        try:
            self.graphs.append(_open(ctypes.string_at(data, size)))
        except Exception:  # onnxruntime's errors have no common base
            return -1
        self.shapes.append({})
        return len(self.graphs) - 1

    def set_shape(self, handle, is_output, index, shape, rank):
        _, inputs, ports = self.graphs[handle]
        if not 0 <= index < (len(ports) - inputs if is_output else inputs):
            return BAD_VALUE
        name, _, declared = ports[index + inputs * is_output]
        given = tuple(shape[:rank])
        if rank != len(declared) or any(
            isinstance(d, int) and d != g for d, g in zip(declared, given, strict=True)
        ):
            return WRONG_DIMENSION
        self.shapes[handle][name] = given
        return 0

    def run(self, handle, no_conversion, tensors, count):
        (session, inputs, ports), shapes = self.graphs[handle], self.shapes[handle]
        if self.error:
            return self.error
        if count != len(ports):
            return WRONG_COUNT
        arrays = []
        for tensor, (name, dtype, _) in zip(tensors[:count], ports, strict=True):
            if name not in shapes:
                return WRONG_DIMENSION
            if tensor.count != math.prod(shapes[name]):
                return BAD_SIZE
            if no_conversion and tensor.item_bytes != dtype.itemsize:
                return BAD_TYPE
            arrays.append(tensor.array().reshape(shapes[name]))
        feed = {
            name: array.astype(dtype) for (name, dtype, _), array in zip(ports[:inputs], arrays, strict=False)
        }
        self.last_inputs = tuple(feed.values())
        try:
            results = session.run(None, feed)
        except Exception:
            return RUN_FAILED
        for array, result in zip(arrays[inputs:], results, strict=True):
            if array.shape != result.shape:
                return WRONG_DIMENSION
            array[...] = result
        return 0
