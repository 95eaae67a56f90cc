<?xml version="1.0" encoding="UTF-8"?>
<!-- An image is larger than Fast DDS's buffers, so a busy receiver loses parts of it. It asks for
     them again at the writer's next heartbeat, which by default may be 3 s away. At 30 ms, a node that
     had been killed sometimes got no images after its restart. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <data_writer profile_name="transperceive" is_default_profile="true">
    <times>
      <heartbeatPeriod>
        <sec>0</sec>
        <nanosec>200000000</nanosec>
      </heartbeatPeriod>
    </times>
  </data_writer>
</profiles>
