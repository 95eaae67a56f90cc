"""Writes the demo's drive as the bags that people have, and reads results back."""

from collections import defaultdict
from contextlib import closing
from dataclasses import replace
from functools import partial

import numpy as np
from rosbags import rosbag1
from rosbags.highlevel import AnyReader
from rosbags.image import image_to_cvimage
from rosbags.rosbag2 import StoragePlugin
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from transperceive_ros.cli.demo import RECORDING
from transperceive_ros.core.inputs.readings import Colour, Depth
from transperceive_ros.core.settings import Settings
from transperceive_ros.messages import decode, inputs, pictures, topics
from transperceive_ros.recordings.bag_writer import BagWriter, build
from transperceive_ros.recordings.opening import open_recording


def pixels(image):
    return pictures.pixels(image, image_to_cvimage)


def demo_messages(count, settings=None):
    """(topic, type, stamp, fields) for the first frames, at half their size."""
    settings, pending = settings or Settings(), []
    for reading in open_recording(RECORDING, settings).readings():
        if isinstance(reading, Colour | Depth):
            reading = replace(
                reading,
                load=partial(lambda load: np.ascontiguousarray(load()[::2, ::2]), reading.load),
            )
        pending.append(reading)
        if isinstance(reading, Colour):
            for each in pending:
                for topic, make in inputs.messages(each, reading.stamp_ns, settings).items():
                    yield topic, inputs.types(settings)[topic], reading.stamp_ns, make()
            pending, count = [], count - 1
            if not count:
                return


def write_bag(path, messages, storage=StoragePlugin.MCAP):
    with closing(BagWriter(path, storage)) as bag:
        for message in messages:
            bag.write(*message)
    return path


def write_ros1_bag(path, messages):
    store, connections = get_typestore(Stores.ROS1_NOETIC), {}
    for name in topics.TF_KINDS:
        store.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", name))
    with rosbag1.Writer(path) as bag:
        for topic, kind, stamp_ns, fields in messages:
            if kind == topics.CAMERA_INFO:
                fields = fields | {name.upper(): fields[name] for name in "dkrp"}
            if topic not in connections:
                connections[topic] = bag.add_connection("/" + topic, kind, typestore=store)
            bag.write(
                connections[topic], stamp_ns, store.serialize_ros1(build(store, kind, fields), kind)
            )
    return path


def read_bag(path):
    """Messages by topic and stamp."""
    found = defaultdict(dict)
    with AnyReader([path]) as reader:
        for connection, stamp_ns, data in reader.messages():
            message = reader.deserialize(data, connection.msgtype)
            found[connection.topic[1:]][
                decode.stamp_ns(message) if hasattr(message, "header") else stamp_ns
            ] = message
    return found
