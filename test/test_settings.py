import ast
import re
from pathlib import Path

import pytest
import typer
import yaml

from transperceive_ros.cli.main import app
from transperceive_ros.core import parameter_file
from transperceive_ros.core.errors import UserError
from transperceive_ros.core.settings import PARAMETERS, Settings
from transperceive_ros.messages import topics

ROOT = Path(__file__).parents[1]
LAUNCH = ROOT / "launch" / "perception.launch.py"


def load(tmp_path, body, encoding="utf-8", head="/**:\n  ros__parameters:\n    "):
    (tmp_path / "p.yaml").write_bytes((head + body + "\n").replace("\n", "\r\n").encode(encoding))
    return parameter_file.load(tmp_path / "p.yaml")


def test_the_shipped_file_holds_every_default_with_its_description():
    path = ROOT / "config" / "transperceive.yaml"
    assert path.read_text().endswith(
        parameter_file.dump({name: each.default for name, each in PARAMETERS.items()})
    )
    assert parameter_file.load(path) == Settings()


def test_the_reference_names_every_topic():
    reference = (ROOT / "docs" / "reference.md").read_text()
    assert [
        topic for topic in (*topics.OUTPUTS, *topics.CAMERA) if f"`{topic}`" not in reference
    ] == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "body", ["panes: {max_range_m: 4}", "panes.max_range_m: 4.0", "panes.max_range_m: 4e0"]
)
def test_files_as_people_save_them(tmp_path, encoding, body):
    assert load(tmp_path, body, encoding).panes.max_range_m == 4.0


def test_values_keep_their_meaning(tmp_path):
    assert (
        load(tmp_path, "camera.serial_number: 012345670123").camera.serial_number == "012345670123"
    )
    assert load(tmp_path, "modest.enabled: False").modest.enabled is False
    assert load(tmp_path, "mount.radar_xyz_m: [0, 0.1, 0]").mount.radar_xyz_m == (0, 0.1, 0)


def test_sections_with_one_name_are_merged_as_ros_merges_them(tmp_path):
    settings = load(
        tmp_path, "panes: {memory_s: 9}\n/**:\n  ros__parameters:\n    panes: {max_range_m: 4}"
    )
    assert (settings.panes.memory_s, settings.panes.max_range_m) == (9, 4)


def test_a_file_with_nothing_for_our_nodes_is_refused(tmp_path):
    with pytest.raises(UserError, match="only for transperceive"):
        load(tmp_path, "panes.memory_s: 9", head="transperceive:\n  ros__parameters:\n    ")


@pytest.mark.parametrize("distribution", ["humble", "jazzy"])
def test_the_nav2_files_name_only_topics_that_reach_them_in_any_namespace(distribution):
    config = yaml.safe_load((ROOT / "config" / f"nav2_{distribution}.yaml").read_text())
    offered = {"collision_monitor": [*topics.OUTPUTS, "local_costmap/published_footprint"]}
    for node, names in (offered | topics.FOR_COSTMAPS).items():
        named = re.findall(r"topic: (\S+)", yaml.safe_dump(config[node]))
        assert set() < set(named) <= set(names)


def test_other_nodes_sections_are_passed_over(tmp_path):
    head = (
        "amcl:\n  ros__parameters: {alpha1: 0.2}\n/robot/fusion_node:\n  ros__parameters:\n    "
        "use_sim_time: true\n    "
    )
    assert load(tmp_path, "panes.memory_s: 9", head=head).panes.memory_s == 9


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("radar.serail_port: x", "did you mean 'radar.serial_port'"),
        ("panes.max_range_m: 400", "a number from 1 to 12"),
        ("panes.max_range_m: 4,5", "a number from 1 to 12"),
        ("panes.max_range_m: nan", "a number from 1 to 12"),
        ("camera.width: 640.5", "a whole number"),
        ("prior.method: Paper", "one of physical, paper"),
        ("mount.radar_xyz_m: [0, 1]", "three numbers"),
        ("modest.enabled: maybe", "true or false"),
        ("\tpanes: 1", "not valid YAML"),
        ("panes.memory_s: 9\npanes:\n  min_width_m: 1", "under '/\\*\\*:'"),
    ],
)
def test_mistakes_are_named(tmp_path, body, message):
    with pytest.raises(UserError, match=message):
        load(tmp_path, body)


def test_the_reference_names_every_command_and_launch_argument():
    reference = (ROOT / "docs" / "reference.md").read_text()
    declared = re.search(r"^ARGUMENTS = (.*?^})", LAUNCH.read_text(), re.S | re.M)[1]
    names = [*ast.literal_eval(declared), *typer.main.get_command(app).commands]
    assert [name for name in names if f"`{name}" not in reference] == []


def test_the_docs_name_only_parameters_and_files_that_exist():
    groups = "|".join({name.split(".")[0] for name in PARAMETERS})
    for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "models" / "README.md"):
        text = page.read_text()
        assert set(re.findall(rf"`((?:{groups})\.\w+)[`:]", text)) <= PARAMETERS.keys(), page
        for link in re.findall(r"\]\((?!http)([^)#]+)", text):
            assert (page.parent / link).exists(), (page, link)
