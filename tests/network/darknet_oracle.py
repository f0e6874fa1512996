"""Run Darknet on one picture. It is a program of its own, since libdarknet crashes beside TensorFlow.

Arguments: LIBRARY CFG WEIGHTS PICTURE.npy WIDTH HEIGHT OUT.npz
"""

import ctypes
import re
import sys
from pathlib import Path

import numpy as np

Floats = ctypes.POINTER(ctypes.c_float)


class Map(ctypes.Structure):
    _fields_ = (
        ("width", ctypes.c_int),
        ("height", ctypes.c_int),
        ("channels", ctypes.c_int),
        ("data", Floats),
    )


class Detection(ctypes.Structure):
    _fields_ = (
        ("box", ctypes.c_float * 4),
        ("classes", ctypes.c_int),
        ("prob", Floats),
        ("mask", Floats),
        ("objectness", ctypes.c_float),
        ("sort_class", ctypes.c_int),
    )


library, cfg_path, weights, picture, width_px, height_px, out = sys.argv[1:]
cfg = re.sub(r"(?m)^(width|height) *=.*", r"\1=416", Path(cfg_path).read_text())
cfg = re.sub(r"(?m)^(batch|subdivisions) *=.*", r"\1=1", cfg)


def own_anchors(head):
    sizes = head["anchors"].split(",")
    return "anchors=" + ",".join(sizes[2 * int(i) + j] for i in head["mask"].split(",") for j in (0, 1))


# Debian's build crashes on a head with a `mask`, so each head is given just the anchors that it picks.
cfg = re.sub(r"mask *=(?P<mask>.*)\nanchors *=(?P<anchors>.*)", own_anchors, cfg).replace("num=9", "num=3")
(own_cfg := Path(out).with_suffix(".cfg")).write_text(cfg)

darknet = ctypes.CDLL(library)
darknet.load_network.restype, darknet.get_network_image_layer.restype = ctypes.c_void_p, Map
darknet.get_network_boxes.restype = ctypes.POINTER(Detection)
net = ctypes.c_void_p(darknet.load_network(bytes(own_cfg), weights.encode(), 0))
planes = np.ascontiguousarray(np.load(picture).transpose(2, 0, 1))
darknet.network_predict(net, planes.ctypes.data_as(Floats))
maps = [darknet.get_network_image_layer(net, index) for index in (74, 81, 93, 105)]
layers = np.concatenate([np.ctypeslib.as_array(m.data, (m.channels * m.height * m.width,)) for m in maps])
count, everything = ctypes.c_int(), ctypes.c_float(-1)
size_px = int(width_px), int(height_px)
found = darknet.get_network_boxes(net, *size_px, everything, everything, None, 0, ctypes.byref(count))
centres, sizes = np.split(np.array([list(found[i].box) for i in range(count.value)]), 2, axis=1)
np.savez(out, layers=layers, boxes=np.c_[centres - sizes / 2, centres + sizes / 2])
