# Poly Haven panoramas (CC0), by file stem.
#
# held_out: kept from training, for validation and benchmarks.
# windows:  real glazing, which no renderer would label, so training ignores it. Rough,
#           model-labelled boxes: [left, top, right, bottom] as fractions of the panorama.
held_out: [brown_photostudio_07_1k, lobby, lab, venice, vestibule_1k, warehouse, forest]
windows:
  adams_place_bridge_1k: [[0.0, 0.36, 1.0, 0.64]]
  bridge: [[0.0, 0.36, 1.0, 0.64]]
  aerodynamics_workshop_1k: [[0.54, 0.26, 0.79, 0.53]]
  apartment: [[0.55, 0.39, 0.72, 0.63]]
  autoshop_01_1k: [[0.0, 0.42, 0.35, 0.52]]
  blocky_photo_studio_1k: [[0.57, 0.3, 0.75, 0.55]]
  brown_photostudio_01_1k: [[0.47, 0.25, 0.72, 0.55]]
  brown_photostudio_02_1k: [[0.5, 0.27, 0.76, 0.56], [0.33, 0.33, 0.46, 0.6]]
  brown_photostudio_06_1k: [[0.46, 0.36, 0.69, 0.63]]
  brown_photostudio_07_1k: [[0.55, 0.38, 0.7, 0.58]]
  christmas_photo_studio_07_1k: [[0.16, 0.37, 0.29, 0.56], [0.36, 0.37, 0.47, 0.56]]
  city: [[0.46, 0.15, 0.95, 0.5]]
  dancing_hall_1k: [[0.0, 0.41, 1.0, 0.53]]
  hall: [[0.0, 0.41, 1.0, 0.53]]
  esplanade: [[0.0, 0.0, 1.0, 0.68]]
  lab: [[0.33, 0.2, 0.85, 0.44]]
  leadenhall_market_1k: [[0.0, 0.0, 1.0, 0.57]]
  lobby: [[0.84, 0.4, 0.97, 0.55]]
  modern_buildings_2_1k: [[0.0, 0.15, 0.27, 0.6], [0.62, 0.2, 1.0, 0.6]]
  peppermint_powerplant_1k: [[0.48, 0.17, 0.85, 0.5]]
  thatch_chapel_1k: [[0.28, 0.38, 0.9, 0.58]]
  vestibule_1k: [[0.0, 0.35, 0.37, 0.57]]
  warehouse: [[0.0, 0.39, 0.3, 0.52]]
  workshop: [[0.52, 0.38, 0.68, 0.52]]
