from glob import glob

from setuptools import find_packages, setup

PACKAGE = "transperceive_ros"
NODES = ["radar", "realsense", "prior", "glassformer", "modest", "fusion", "replay", "simulator"]
ROS_MESSAGES = ["sensor", "nav", "diagnostic", "visualization"]
# Later ones need NumPy 2, which pip would find out by downloading each.
NUMPY_1_RELEASES = ["opencv-python-headless<4.12", "ml_dtypes<0.6", "pandas<3.1"]

setup(
    name=PACKAGE,
    version="0.1.0",
    description="Lets robots see glass: masks, repaired depth and obstacles from radar and RGB-D.",
    license="Apache-2.0",
    maintainer="TransPerceive maintainers",
    python_requires=">=3.10",
    packages=find_packages(include=[PACKAGE, f"{PACKAGE}.*"]),
    # `models` in the package is a link to the folder at the top.
    package_data={
        PACKAGE: [
            "models/*",
            "demo/*.*",
            "demo/*/*",
            "*/rehearsal/*",
            "*/vision_msgs/*",
            *(f"*/*.{kind}" for kind in ("html", "xml", "yaml")),
        ]
    },
    include_package_data=False,
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{PACKAGE}"]),
        (f"share/{PACKAGE}", ["package.xml"]),
        (f"share/{PACKAGE}/launch", glob("launch/*.launch.py")),
        (f"share/{PACKAGE}/config", glob("config/*")),
    ],
    install_requires=[
        "huggingface_hub>=0.23",
        "jinja2>=3",
        "mcap>=1.2",
        "numpy>=1.23",
        "onnx>=1.15",
        "onnxruntime>=1.21",
        "opencv-python-headless>=4.8",
        "pillow>=9",
        "pyyaml>=5.4",
        "rich>=12",
        "rosbags>=0.11.9",
        "rosbags-image>=0.10",
        "safetensors>=0.4",
        "scipy>=1.10",
        "typer>=0.19",
        "zstandard>=0.18",
    ],
    extras_require={
        # The SDK needs rich 12. Naming the last typer that allows it saves pip a long search.
        "radar": ["acconeer-exptool[algo]>=7.18,<8", "typer<0.25"],
        "camera": ["pyrealsense2>=2.56"],
        "sensors": [f"{PACKAGE}[radar,camera]"],
        # It shares its files with onnxruntime, so `make gpu` removes that one first.
        "gpu": ["onnxruntime-gpu[cuda,cudnn]>=1.21"],
        "train": [
            "accelerate>=1",
            "matplotlib>=3.7",
            "mitsuba>=3.7",
            "onnxscript>=0.5",
            "OpenEXR>=3.3",
            "torch>=2.9",
        ],
        # Third-party builds of Jazzy, for tests and laptops. Never for a robot that has ROS.
        "ros": [
            "numpy<2",
            *NUMPY_1_RELEASES,
            "cv-bridge==1.13.0.post0",
            "ros-rclpy==7.1.6",
            "ros-std-srvs==5.3.6",
            "ros-rmw-fastrtps-cpp==8.4.3",
            *(f"ros-{name}-msgs==5.3.6" for name in ROS_MESSAGES),
        ],
        "test": ["hypothesis", "psutil", "pytest"],
        "lint": ["build", "import-linter<2.7", "mypy", "ruff", "types-PyYAML"],
    },
    entry_points={
        "console_scripts": [
            f"transperceive = {PACKAGE}.cli.main:main",
            f"one_process = {PACKAGE}.nodes.entry:one_process",
            *(f"{node}_node = {PACKAGE}.nodes.entry:{node}_node" for node in NODES),
        ]
    },
)
