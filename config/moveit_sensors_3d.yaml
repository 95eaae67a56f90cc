# Use as sensors_3d.yaml of your MoveIt configuration. docs/arm.md explains it.
# It must replace the camera's own cloud, whose rays would clear the glassware again.

octomap_resolution: 0.015
sensors: [transperceive]
transperceive:
  sensor_plugin: occupancy_map_monitor/PointCloudOctomapUpdater
  point_cloud_topic: /depth/points  # under the stack's namespace, if it has one
  max_range: 1.5
  point_subsample: 1  # depth.cloud_stride has thinned it already
  padding_offset: 0.02
  padding_scale: 1.0
  max_update_rate: 2.0
  filtered_cloud_topic: /depth/points_filtered
