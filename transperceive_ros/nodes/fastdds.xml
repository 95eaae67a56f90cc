<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS sends through 512 kB of shared memory, so an image overwrites its own start before a
     busy receiver has read it, and the repair may be 3 s away. This transport comes before the
     usual ones and adds no socket, so ROS's discovery settings hold. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>room_for_images</transport_id>
      <type>SHM</type>
      <segment_size>8388608</segment_size>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="transperceive" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>room_for_images</transport_id>
      </userTransports>
    </rtps>
  </participant>
</profiles>
