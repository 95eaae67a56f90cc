"""A node and a recording must read the same pixels."""

import cv2
import numpy as np
import pytest
from rosbags.image import image_to_cvimage
from rosbags.image.image import ENCODINGMAP, to_cvtype
from rosbags.typesys import Stores, get_typestore

from transperceive_ros.messages import pictures, topics
from transperceive_ros.nodes import conversion
from transperceive_ros.recordings.bag_writer import build

STORE = get_typestore(Stores.ROS2_JAZZY)
DEPTHS = ["mono16", "16UC1", "32FC1"]
COLOURS = [x for x in [*ENCODINGMAP, *pictures.MEANINGS] if x not in DEPTHS and x[:2] != "nv"]


def both_ways(pixels, encoding, padding=0, big_endian=False):
    stored = pixels.byteswap() if big_endian else pixels
    rows = np.pad(stored.reshape(len(pixels), -1).view(np.uint8), ((0, 0), (0, padding)))
    fields = {"height": len(pixels), "width": pixels.shape[1], "step": rows.shape[1]}
    fields |= {"encoding": encoding, "is_bigendian": int(big_endian), "data": rows.ravel()}
    return [
        (conversion.build(topics.IMAGE, fields), conversion.BRIDGE),
        (build(STORE, topics.IMAGE, fields), image_to_cvimage),
    ]


@pytest.mark.parametrize("layout", [(0, False), (5, True)])
@pytest.mark.parametrize("encoding", COLOURS + DEPTHS)
def test_both_bridges_agree_on_every_encoding(encoding, layout):
    _, _, kind, channels = to_cvtype(encoding)
    high = 5 if kind == "float32" else np.iinfo(kind).max
    pixels = np.random.default_rng(0).uniform(1, high, (6, 8, channels)).astype(kind).squeeze()
    ways = both_ways(pixels, encoding, *layout)
    for way in ways:
        np.testing.assert_array_equal(pictures.pixels(*way), pixels)
    if encoding in DEPTHS:
        np.testing.assert_array_equal(*(pictures.metres(*way, 0.001) for way in ways))
    else:
        live, recorded = (pictures.rgb(*way) for way in ways)
        np.testing.assert_array_equal(live, recorded)
        assert (live.shape, live.dtype) == ((6, 8, 3), np.uint8)


@pytest.mark.parametrize("encoding", ["bayer_rggb8", "bayer_grbg8", "yuyv", "uyvy"])
def test_a_raw_sensors_orange_stays_orange(encoding):
    orange = {"r": 220, "g": 120, "b": 30}
    if encoding.startswith("bayer"):
        pixels = np.tile(np.uint8([orange[x] for x in encoding[6:10]]).reshape(2, 2), (3, 4))
    else:
        first = cv2.cvtColor(
            np.full((2, 2, 3), [*orange.values()], np.uint8), cv2.COLOR_RGB2YUV_I420
        )
        values = dict(zip("yuv", first.ravel()[[0, 4, 5]], strict=True))
        pixels = np.tile(np.uint8([values[x] for x in encoding]).reshape(2, 2), (6, 4, 1))
    for way in both_ways(pixels, encoding):
        np.testing.assert_allclose(pictures.rgb(*way)[3, 4], [*orange.values()], atol=3)
