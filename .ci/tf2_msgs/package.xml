<?xml version="1.0"?>
<package format="3">
  <name>tf2_msgs</name>
  <version>0.0.0</version>
  <description>The one message that TF travels in, for tests on wheels that lack it.</description>
  <maintainer email="maintainers@transperceive.invalid">TransPerceive maintainers</maintainer>
  <license>Apache-2.0</license>
  <member_of_group>rosidl_interface_packages</member_of_group>
</package>
