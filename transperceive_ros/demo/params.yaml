/**:
  ros__parameters:
    mount:
      # Radar from the colour camera: forward, left, up. Unless all zero, replaces TF.
      radar_xyz_m: [0.0, 0.0, -0.05]
      # How far radar and depth may disagree on one surface. `calibrate` lowers it.
      range_tolerance_m: 0.03
