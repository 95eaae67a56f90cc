# Merge into your Nav2 parameters (Humble). docs/nav2.md explains it.
# In each list, keep your own entries and put ours where it stands here.

local_costmap:
  local_costmap:
    ros__parameters:
      plugins: [voxel_layer, glass_layer, inflation_layer]
      glass_layer:
        plugin: nav2_costmap_2d::ObstacleLayer
        combination_method: 1  # the higher cost wins, so lidar cannot erase a pane
        observation_sources: panes free
        panes:
          topic: /glass/obstacles
          data_type: PointCloud2
          marking: true
          clearing: false
          max_obstacle_height: 2.0  # the default, 0.0, drops every point
          obstacle_max_range: 6.0
          expected_update_rate: 1.0  # a period in seconds: when blind, the robot waits
        free:
          topic: /glass/free
          data_type: PointCloud2
          marking: false
          clearing: true
          min_obstacle_height: -0.5
          max_obstacle_height: 2.0
          raytrace_max_range: 3.5  # less far than marking, so that reversing erases nothing

global_costmap:
  global_costmap:
    ros__parameters:
      plugins: [static_layer, obstacle_layer, glass_layer, inflation_layer]
      glass_layer:
        plugin: nav2_costmap_2d::ObstacleLayer
        combination_method: 1  # the higher cost wins, so lidar cannot erase a pane
        observation_sources: panes free
        panes:
          topic: /glass/obstacles
          data_type: PointCloud2
          marking: true
          clearing: false
          max_obstacle_height: 2.0  # the default, 0.0, drops every point
          obstacle_max_range: 6.0
          expected_update_rate: 1.0  # a period in seconds: when blind, the robot waits
        free:
          topic: /glass/free
          data_type: PointCloud2
          marking: false
          clearing: true
          min_obstacle_height: -0.5
          max_obstacle_height: 2.0
          raytrace_max_range: 3.5  # less far than marking, so that reversing erases nothing

collision_monitor:
  ros__parameters:
    source_timeout: 1.0  # Humble drives on when a source is stale; only the costmaps wait.
    observation_sources: [scan, glass]
    glass:
      type: pointcloud
      topic: /glass/obstacles
      min_height: 0.05
      max_height: 0.5
      enabled: true
    polygons: [PolygonStop]
    PolygonStop:  # fit this to your footprint and braking distance
      type: polygon
      points: [0.6, 0.3, 0.6, -0.3, 0.0, -0.3, 0.0, 0.3]
      action_type: stop
      max_points: 3
      enabled: true
