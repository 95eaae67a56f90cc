# Merge into your Nav2 parameters (Humble), with or without a namespace. docs/nav2.md explains it.
# In each list, keep your own entries and put ours where they stand here.

local_costmap:
  local_costmap:
    ros__parameters:
      plugins: [glass_map_layer, glass_watch_layer, voxel_layer, inflation_layer]
      glass_map_layer:  # redrawn whole, so nothing stale stays; it must come first
        plugin: nav2_costmap_2d::StaticLayer
        map_topic: glass/local_map
        map_subscribe_transient_local: false
      glass_watch_layer:  # marks nothing, and holds the controller while the stack is blind
        plugin: nav2_costmap_2d::ObstacleLayer
        footprint_clearing_enabled: false
        observation_sources: panes
        panes:
          topic: glass/obstacles
          data_type: PointCloud2
          obstacle_max_range: 0.0
          expected_update_rate: 1.0  # a period, in seconds

global_costmap:
  global_costmap:
    ros__parameters:
      plugins: [glass_map_layer, obstacle_layer, inflation_layer]
      trinary_costmap: false  # glass that may be an open door is costly, and not lethal
      glass_map_layer:  # your map with the glass in it, in place of static_layer
        plugin: nav2_costmap_2d::StaticLayer
        map_topic: glass/merged_map
        map_subscribe_transient_local: true
      # Only for a map too large to redraw: keep static_layer, and list this after obstacle_layer.
      # Its marks stay until a free ray passes them.
      glass_layer:
        plugin: nav2_costmap_2d::ObstacleLayer
        combination_method: 1  # the higher cost wins, so lidar cannot erase a pane
        observation_sources: panes free
        panes:
          topic: glass/obstacles
          data_type: PointCloud2
          marking: true
          clearing: false
          min_obstacle_height: -1.0  # the frame's zero may be above the floor
          max_obstacle_height: 1.8
          obstacle_max_range: 6.0
        free:
          topic: glass/free
          data_type: PointCloud2
          marking: false
          clearing: true
          min_obstacle_height: -1.0
          max_obstacle_height: 1.8
          raytrace_max_range: 3.5  # less far than marking, so that reversing erases nothing

# Humble's monitor holds every source against every zone, so it cannot merely slow for suspected
# glass. It also drives on when a source is stale: there, only the controller waits.
collision_monitor:
  ros__parameters:
    observation_sources: [scan, glass]
    glass:
      type: pointcloud
      topic: glass/obstacles
      min_height: -1.0
      max_height: 1.5  # your robot's height
    polygons: [FootprintApproach]
    FootprintApproach:  # it slows as glass nears, and lets the robot back away
      type: polygon
      action_type: approach
      footprint_topic: local_costmap/published_footprint
      time_before_collision: 2.0
      simulation_time_step: 0.2
      max_points: 3
