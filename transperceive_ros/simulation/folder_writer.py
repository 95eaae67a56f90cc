"""Simulated frames as a folder that `transperceive run` reads."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from transperceive_ros.core import images
from transperceive_ros.core.errors import UserError
from transperceive_ros.core.types import NS, Frame


def write_folder(frames: Iterable[Frame], out: Path, digits: int) -> None:
    if (out / "color").exists():
        raise UserError(f"{out} already holds a recording: give another --out.")
    (out / "radar").mkdir(parents=True, exist_ok=True)
    with (out / "times.txt").open("w") as times, (out / "poses.txt").open("w") as odometry:
        for number, frame in enumerate(frames):
            assert frame.camera and frame.radar
            assert frame.depth_m is not None and frame.odom_from_optical is not None
            name = f"{number:0{digits}d}"
            images.write(out / "color" / f"{name}.jpg", frame.colour, 85)
            images.write(out / "depth" / f"{name}.png", images.depth_to_millimetres(frame.depth_m))
            np.savetxt(
                out / "radar" / f"{name}.txt",
                np.c_[frame.radar.range_m, frame.radar.amplitude],
                "%.4f %.1f",
            )
            np.savetxt(out / "K.txt", frame.camera.matrix, "%.3f")
            print(name, frame.stamp_ns / NS, file=times)
            print(
                name, *(f"{value:.5f}" for value in frame.odom_from_optical.ravel()), file=odometry
            )
