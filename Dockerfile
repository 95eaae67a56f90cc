# Untested: this file has never been built. It follows docs/install.md.
ARG ROS_DISTRO=jazzy
FROM ros:${ROS_DISTRO}-ros-base

RUN apt-get update \
    && apt-get install -y --no-install-recommends python3-venv libusb-1.0-0 \
       ros-${ROS_DISTRO}-cv-bridge ros-${ROS_DISTRO}-vision-msgs \
    && rm -rf /var/lib/apt/lists/*

WORKDIR /ros2_ws
COPY . src/transperceive_ros
ENV PATH=/opt/transperceive/bin:$PATH
RUN python3 -m venv --system-site-packages /opt/transperceive \
    && pip install --no-cache-dir --upgrade pip \
    && pip install --no-cache-dir 'numpy<2; python_version<"3.13"' './src/transperceive_ros[sensors]' \
    && . /opt/ros/${ROS_DISTRO}/setup.sh \
    && python -m colcon build --packages-select transperceive_ros \
    && transperceive models

ENTRYPOINT ["bash", "-c", ". /ros2_ws/install/setup.bash && exec \"$@\"", "--"]
CMD ["ros2", "launch", "transperceive_ros", "robot.launch.py", "one_process:=true"]
