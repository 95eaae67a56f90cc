"""ROS 2 parameter files, read and written without ROS."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

import yaml
from yaml.constructor import SafeConstructor

from transperceive_ros.core.errors import UserError
from transperceive_ros.core.settings import PARAMETERS, Settings

NODES = (
    "radar_node",
    "realsense_node",
    "prior_node",
    "glassformer_node",
    "modest_node",
    "fusion_node",
    "replay_node",
    "simulator_node",
)
# Parameters that are no settings: those of ROS, of the lifecycle, of replay and of the simulator.
NOT_SETTINGS = re.compile(
    r"use_sim_time|start_type_description_service|qos_overrides\..*|autostart"
    r"|bag|rate|loop|listeners|dark|localise|seed"
)
MAX_BYTES, MAX_ENTRIES = 2**20, 20_000
DEFAULTS = Settings()
_SECTION, _OURS = "ros__parameters", ("*", *NODES)


def load(path: Path | None, defaults: Settings = DEFAULTS) -> Settings:
    """The settings of all our nodes as one. Sections for other nodes are passed over."""
    values: dict[str, Any] = {}
    for key, value in entries_of(path) if path else ():
        if values.setdefault(key, value) != value:
            raise UserError(f"{path} gives '{key}' two values: keep one, under '/**:'.")
    return defaults.updated(values)


def entries_of(path: Path) -> Iterator[tuple[str, Any]]:
    """The name and value of each setting that the file gives to any of our nodes."""
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is over 1 MB, too large for a parameter file: check the path.")
    try:
        # Every scalar stays text, so that a serial number with a leading zero is not octal.
        # And no mapping is built, since ROS merges sections that share a name.
        document = yaml.compose(path.read_bytes(), yaml.BaseLoader)
        entries = list(islice(_flattened(document), MAX_ENTRIES)) if document else []
    except RecursionError:
        raise UserError(f"{path} is nested without end: write its values out.") from None
    except yaml.YAMLError as error:
        raise UserError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None

    if len(entries) == MAX_ENTRIES:  # a few lines of aliases can stand for billions
        raise UserError(f"{path} has over {MAX_ENTRIES} values: keep only what you change.")

    nodes = set()
    for name, value in entries:
        if value == {} or (value == "" and name.endswith(_SECTION)):
            continue  # a section whose lines are all commented out
        node, found, key = name.partition(f".{_SECTION}.")
        if not found:
            raise UserError(f"{path}: put '{name}' under '/**:' and '{_SECTION}:'.")
        nodes.add(node)
        if not node.endswith(_OURS) or NOT_SETTINGS.fullmatch(key):
            continue
        if not isinstance(value, str) and not all(isinstance(each, str) for each in value):
            raise UserError(f"{path}: '{key}' holds a list of lists: give plain values.")
        if key in PARAMETERS and isinstance(PARAMETERS[key].default, bool):
            value = SafeConstructor.bool_values.get(str(value).lower(), value)
        yield key, value
    if nodes and not any(node.endswith(_OURS) for node in nodes):
        raise UserError(
            f"{path} has values only for {', '.join(sorted(nodes))}, and none for our nodes: put "
            "them under '/**:'."
        )


def _flattened(tree: yaml.Node, name: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(tree, yaml.MappingNode) and tree.value:
        for key, branch in tree.value:
            word = key.value if isinstance(key, yaml.ScalarNode) else "?"
            yield from _flattened(branch, f"{name}.{word}" if name else word)
    elif isinstance(tree, yaml.SequenceNode):
        yield name or "its values", [each.value for each in tree.value]
    elif name or tree.value:
        yield name or "its values", {} if isinstance(tree, yaml.MappingNode) else tree.value


def dump(values: Mapping[str, Any]) -> str:
    """A parameter file with a comment on each value."""
    lines, current = ["/**:", f"  {_SECTION}:"], ""
    for name, value in values.items():
        group, key = name.split(".")
        if group != current:
            lines += [""] * bool(current) + [f"    {group}:"]
            current = group
        plain = list(value) if isinstance(value, tuple) else value
        text = yaml.safe_dump([plain], default_flow_style=True).strip()[1:-1]
        lines += [f"      # {PARAMETERS[name].about}", f"      {key}: {text}"]
    return "\n".join(lines) + "\n"
