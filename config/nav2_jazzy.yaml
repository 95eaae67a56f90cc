# Merge into your Nav2 parameters (Jazzy), with or without a namespace. docs/nav2.md explains it.
# In each list, keep your own entries and put ours where they stand here.

controller_server:
  ros__parameters:
    costmap_update_timeout: 10.0  # the goal outlasts a blind spell of this length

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

collision_monitor:
  ros__parameters:
    source_timeout: 1.0  # the robot stops when the stack is blind
    observation_sources: [scan, glass, suspected_glass]
    glass:
      type: pointcloud
      topic: glass/obstacles
      min_height: -1.0
      max_height: 1.5  # your robot's height
    suspected_glass:
      type: pointcloud
      topic: glass/suspected
      min_height: -1.0
      max_height: 1.5  # your robot's height
    polygons: [FootprintApproach, GlassSlow, GlassStop]
    FootprintApproach:
      type: polygon
      action_type: approach
      footprint_topic: local_costmap/published_footprint
      sources_names: [scan]  # glass inside the footprint would forbid every motion
    # The zones below suit a round robot of 0.22 m radius, at up to 0.5 m/s. Fit them to yours.
    GlassSlow:
      type: polygon
      action_type: limit
      sources_names: [glass, suspected_glass]
      points: "[[1.0, 0.25], [1.0, -0.25], [0.0, -0.25], [0.0, 0.25]]"
      linear_limit: 0.25
      angular_limit: 10.0  # turning away from the glass is not slowed
      min_points: 4
    GlassStop:  # only for glass on the side that it moves to, so it can always back away
      type: velocity_polygon
      action_type: stop
      sources_names: [glass]
      min_points: 4
      holonomic: false
      velocity_polygons: [turning, forward, backward]
      turning:  # on the spot, a round robot sweeps nothing
        points: "[[0.001, 0.0], [0.001, 0.001], [0.0, 0.001], [0.0, 0.0]]"
        linear_min: -0.001
        linear_max: 0.001
        theta_min: -10.0
        theta_max: 10.0
      forward:  # it ends 0.4 m before the radar, which cannot place anything nearer
        points: "[[0.05, 0.25], [0.25, 0.23], [0.5, 0.1], [0.5, -0.1], [0.25, -0.23], [0.05, -0.25]]"
        linear_min: 0.0
        linear_max: 10.0
        theta_min: -10.0
        theta_max: 10.0
      backward:
        points: "[[-0.1, 0.22], [-0.22, 0.2], [-0.32, 0.1], [-0.32, -0.1], [-0.22, -0.2], [-0.1, -0.22]]"
        linear_min: -10.0
        linear_max: 0.0
        theta_min: -10.0
        theta_max: 10.0
