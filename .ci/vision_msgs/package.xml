<?xml version="1.0"?>
<package format="3">
  <name>vision_msgs</name>
  <version>0.0.0</version>
  <description>The messages of objects/detections, for tests on wheels that lack them.</description>
  <maintainer email="maintainers@transperceive.invalid">TransPerceive maintainers</maintainer>
  <license>Apache-2.0</license>
  <member_of_group>rosidl_interface_packages</member_of_group>
</package>
