# Every parameter, at its default. Copy this file and keep the lines that you change; then pass
# it as params_file:=FILE to a launch file, or as --params FILE to the command.
/**:
  ros__parameters:
    radar:
      # Whether one is expected and used. The launch argument `radar` overrides it.
      enabled: true
      # Such as /dev/ttyUSB0. With no source given, local devices are searched.
      serial_port: ''
      # 0 negotiates 2 Mbaud. SparkFun's XM125 board needs 115200.
      baudrate: 0
      # Serial number of an XC120 USB board, or 'any'.
      usb_device: ''
      # Host of an exploration server.
      ip_address: ''
      # Port of that server.
      tcp_port: 6110
      # An .h5 file to play in a loop in place of a sensor.
      recording: ''
      # JSON saved by the Exploration Tool. Empty: the paper's sweep, and leakage.
      config_file: ''
      # The radar's frame, x along the beam.
      frame_id: radar_link

    camera:
      # Where our driver publishes, and which of several cameras is used.
      namespace: camera/camera
      # The colour image. Empty: found by its name.
      colour_topic: ''
      # The depth image. Empty: found by its name.
      depth_topic: ''
      # The colour's camera_info. Empty: the one beside it.
      colour_info_topic: ''
      # The depth's camera_info. Empty: the one beside it.
      depth_info_topic: ''
      # Which RealSense to open, where there are several.
      serial_number: ''
      # A RealSense SDK recording to play in place of a camera.
      recording: ''
      # Width of colour and depth, px.
      width: 848
      # Height of colour and depth, px.
      height: 480
      # Frame rate.
      rate_hz: 30
      # The colour camera's optical frame.
      frame_id: camera_color_optical_frame
      # realsense_node puts the optical frame under this one in TF. Empty: it does not.
      link_frame: camera_link

    mount:
      # Radar from the colour camera: forward, left, up. Unless all zero, replaces TF.
      radar_xyz_m: [0.0, 0.0, 0.0]
      # Its roll, pitch and yaw against the camera, likewise.
      radar_rpy_deg: [0.0, 0.0, 0.0]
      # Subtracted from every radar range.
      range_offset_m: 0.0
      # How far radar and depth may disagree on one surface. `calibrate` lowers it.
      range_tolerance_m: 0.08
      # Colour camera in the base frame, z above the floor. Unless all zero, replaces TF.
      camera_xyz_m: [0.0, 0.0, 0.0]
      # Its roll, pitch (positive looks down) and yaw, likewise.
      camera_rpy_deg: [0.0, 0.0, 0.0]
      # The robot's frame, z up.
      base_frame: base_link
      # The frame in which panes are remembered.
      odom_frame: odom
      # The frame in which panes are kept for good, if TF has it.
      map_frame: map

    echoes:
      # How far above the noise an echo must stand, in deviations.
      threshold_sigma: 7.0
      # Pulse width (FWHM) for drivers that do not publish it; 0.19 is profile 4.
      pulse_m: 0.19
      # Level that most panes exceed head-on at 1 m, and edges do not. Depends on HWAAS, profile and lens.
      pane_snr_db: 30.0
      # Horizontal half-power width of the beam. A lens narrows it.
      beam_width_deg: 65.0
      # Vertical half-power width of the beam.
      beam_height_deg: 53.0

    depth:
      # Scale of 16-bit depth images.
      metres_per_count: 0.001
      # Stereo baseline. Left as it is, the camera's calibration replaces it.
      baseline_m: 0.095
      # Nearer than this, everything is a hole. Likewise.
      min_range_m: 0.35
      # Farther than this, everything may be a hole.
      max_range_m: 6.0
      # depth/points has every nth row and column.
      cloud_stride: 2
      # Standard deviation of depth at 1 m. It grows with the square of depth.
      noise_at_1m_m: 0.004

    timing:
      # Largest gap between the stamps of colour and its depth.
      depth_skew_s: 0.05
      # Largest gap between the stamps of colour and its radar frame.
      radar_skew_s: 0.15
      # An input that is silent for this long is missing.
      timeout_s: 1.5

    prior:
      # 'paper' is the prior that the GlassFormer paper's checkpoints expect.
      method: physical

    panes:
      # Panes are sought up to this distance.
      max_range_m: 5.0
      # Narrower openings are not reported as panes.
      min_width_m: 0.3
      # Without a map frame, farther panes cease to be obstacles.
      memory_radius_m: 10.0
      # So do panes unseen for this long, unless within 1.5 m.
      memory_s: 300.0

    map:
      # A glass.yaml to load at start-up, and for glass/save_map to write.
      file: ''
      # The robot's own map, to which glass/merged_map adds glass.
      base_topic: map
      # Its radius and 8 cm. Nav2's grids have no glass within this, so it is never trapped.
      robot_radius_m: 0.3

    objects:
      # With depth, farther objects are dropped: MODEST knows only tabletops.
      max_range_m: 1.5

    glassformer:
      # Whether it runs. The launch argument of its name overrides it.
      enabled: true
      # An exported .onnx model. Empty: the shipped one.
      model: ''

    modest:
      # Whether it runs. The launch argument of its name overrides it.
      enabled: true
      # An exported .onnx model. Empty: the shipped one.
      model: ''

    inference:
      # 'auto' prefers CUDA to the CPU. A device that is named never falls back.
      device: auto
      # Of the backbone, and under CUDA of the heads. 'auto': int8 on a CPU, fp16 on a GPU.
      precision: auto
      # CPU threads for each network.
      threads: 2
      # What the nodes' networks may use together. 0: no limit, and no rest.
      budget_cores: 0.4
      # Holds DINOv2-small's model.safetensors. Empty: download it once.
      backbone_folder: ''
