"""A TF tree that works the same on live topics and in a recording."""

from __future__ import annotations

from collections import defaultdict

import numpy as np

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.inputs.readings import Link
from transperceive_ros.core.inputs.timeline import Timeline
from transperceive_ros.core.types import NS

HISTORY = 400
MAX_EXTRAPOLATION_NS = 0.15 * NS
MAX_GAP_NS = 1.0 * NS


class TransformTree:
    def __init__(self) -> None:
        self._parents: dict[str, str] = {}
        self._static: dict[str, np.ndarray] = {}
        self._moving: dict[str, Timeline[np.ndarray]] = defaultdict(lambda: Timeline(HISTORY))
        self._overdue: set[str] = set()  # frames whose last link was far older than their newest

    def add(self, link: Link) -> None:
        self._parents[link.child] = link.parent
        if link.stamp_ns is None:
            self._static[link.child] = link.parent_from_child
            return
        timeline = self._moving[link.child]
        late_ns = timeline.stamps_ns[-1] - link.stamp_ns if timeline else 0
        # One old link has been delayed. A second in a row means that time has stepped back.
        stepped_back = late_ns > MAX_GAP_NS and link.child in self._overdue
        self._overdue.discard(link.child)
        if late_ns > 0 and not stepped_back:
            timeline.insert(link.stamp_ns, link.parent_from_child)
            self._overdue |= {link.child} if late_ns > MAX_GAP_NS else set()
        else:
            timeline.add(link.stamp_ns, link.parent_from_child)

    def lookup(
        self, target: str, source: str, stamp_ns: int, held: bool = False
    ) -> np.ndarray | None:
        """`target_from_source`, or None if the frames are not connected at that time.

        A `held` link stays as it is until the next, however long that takes.
        """
        ends = []
        for frames in self._paths(target, source) or ():
            pose = np.eye(4)
            for frame in frames:
                if (step := self._step(frame, stamp_ns, held)) is None:
                    return None
                pose = step @ pose
            ends.append(pose)
        return poses.invert(ends[0]) @ ends[1] if ends else None

    def settled(self, target: str, source: str, stamp_ns: int) -> bool:
        """Whether a lookup at this stamp would need no extrapolation."""
        frames = [frame for path in self._paths(target, source) or () for frame in path]
        return all(
            self._moving[frame].stamps_ns[-1] >= stamp_ns
            for frame in frames
            if frame in self._moving
        )

    def _paths(self, *frames: str) -> list[list[str]] | None:
        """Each frame's ancestors, itself first, short of the first that they share."""
        chains = [[frame] for frame in frames]
        for chain in chains:
            while (parent := self._parents.get(chain[-1])) is not None and parent not in chain:
                chain.append(parent)
        shared = next((frame for frame in chains[0] if frame in chains[1]), None)
        return None if shared is None else [chain[: chain.index(shared)] for chain in chains]

    def _step(self, frame: str, stamp_ns: int, held: bool) -> np.ndarray | None:
        if frame in self._static:
            return self._static[frame]
        if held:
            return self._moving[frame].nearest(stamp_ns, np.inf)
        around = self._moving[frame].around(stamp_ns)
        (start_ns, start), (end_ns, end) = around[0], around[-1]
        if (
            0 < end_ns - start_ns <= MAX_GAP_NS
            and max(start_ns - stamp_ns, stamp_ns - end_ns) <= MAX_EXTRAPOLATION_NS
        ):
            return poses.interpolate(start, end, (stamp_ns - start_ns) / (end_ns - start_ns))
        return self._moving[frame].nearest(stamp_ns, MAX_EXTRAPOLATION_NS)
