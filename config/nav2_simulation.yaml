# A plain Nav2 for the simulated robot, which knows nothing of glass. For Jazzy.
# simulation_nav2.launch.py merges nav2_jazzy.yaml into it, as you would into your own.

bt_navigator:
  ros__parameters:
    navigators: [navigate_to_pose]
    navigate_to_pose:
      plugin: nav2_bt_navigator::NavigateToPoseNavigator
    error_code_names: [compute_path_error_code, follow_path_error_code]
    bt_loop_duration: 50
    default_server_timeout: 1000  # ms; the simulator leaves a small computer little to spare
    wait_for_service_timeout: 10000

planner_server:
  ros__parameters:
    planner_plugins: [GridBased]
    GridBased:
      plugin: nav2_navfn_planner::NavfnPlanner
      tolerance: 0.2

controller_server:
  ros__parameters:
    controller_frequency: 10.0
    failure_tolerance: 1.5
    controller_plugins: [FollowPath]
    FollowPath:
      plugin: nav2_regulated_pure_pursuit_controller::RegulatedPurePursuitController
      desired_linear_vel: 0.5
      lookahead_dist: 0.5
      rotate_to_heading_angular_vel: 1.2
      transform_tolerance: 0.3
    progress_checker_plugins: [progress_checker]
    progress_checker:
      plugin: nav2_controller::SimpleProgressChecker
    goal_checker_plugins: [goal_checker]
    goal_checker:
      plugin: nav2_controller::SimpleGoalChecker
      xy_goal_tolerance: 0.25
      yaw_goal_tolerance: 3.15

behavior_server:
  ros__parameters:
    behavior_plugins: [spin, backup, wait]
    spin:
      plugin: nav2_behaviors::Spin
    backup:
      plugin: nav2_behaviors::BackUp
    wait:
      plugin: nav2_behaviors::Wait

local_costmap:
  local_costmap:
    ros__parameters:
      global_frame: odom
      rolling_window: true
      width: 3
      height: 3
      resolution: 0.05
      robot_radius: 0.22
      update_frequency: 5.0
      plugins: [voxel_layer, inflation_layer]
      voxel_layer:
        plugin: nav2_costmap_2d::VoxelLayer
        observation_sources: scan
        scan:
          topic: <robot_namespace>/scan
          data_type: LaserScan
          marking: true
          clearing: true
          max_obstacle_height: 2.0
      inflation_layer:
        plugin: nav2_costmap_2d::InflationLayer
        cost_scaling_factor: 3.0
        inflation_radius: 0.7

global_costmap:
  global_costmap:
    ros__parameters:
      global_frame: map
      resolution: 0.05
      robot_radius: 0.22
      track_unknown_space: true
      update_frequency: 2.0
      publish_frequency: 1.0
      always_send_full_costmap: true
      plugins: [static_layer, obstacle_layer, inflation_layer]
      static_layer:
        plugin: nav2_costmap_2d::StaticLayer
      obstacle_layer:
        plugin: nav2_costmap_2d::ObstacleLayer
        observation_sources: scan
        scan:
          topic: <robot_namespace>/scan
          data_type: LaserScan
          marking: true
          clearing: true
          max_obstacle_height: 2.0
      inflation_layer:
        plugin: nav2_costmap_2d::InflationLayer
        cost_scaling_factor: 3.0
        inflation_radius: 0.7

collision_monitor:
  ros__parameters:
    base_frame_id: base_link
    cmd_vel_in_topic: cmd_vel_nav
    cmd_vel_out_topic: cmd_vel
    state_topic: collision_monitor_state
    transform_tolerance: 0.2
    source_timeout: 1.0
    observation_sources: [scan]
    scan:
      type: scan
      topic: scan
    polygons: [FootprintApproach]
    FootprintApproach:
      type: polygon
      action_type: approach
      footprint_topic: local_costmap/published_footprint
      time_before_collision: 1.2
      min_points: 6
