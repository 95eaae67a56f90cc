#!/usr/bin/env bash
# Renders the data and trains both shipped models into WORK. Run it again to resume.
set -euo pipefail
assets=${1:?usage: reproduce.sh ASSETS WORK}
work=${2:?usage: reproduce.sh ASSETS WORK}

simulate() { transperceive simulate dataset "$1" --assets "$assets" --out "$work/$2" --split "$3" --scenes "$4"; }
simulate walls walls train 6000
simulate windows walls train 1200
simulate doorways doorways train 2000
simulate walls walls val 500
simulate doorways doorways val 300
simulate tabletop tabletop train 164
simulate workbench tabletop train 100
simulate tabletop tabletop val 8
simulate workbench tabletop val 8
simulate rooms rooms train 220
simulate rooms rooms val 8

transperceive train glassformer "$work/walls" "$work/doorways" --out "$work/glassformer"
transperceive export "$work/glassformer" --out "$work/glassformer.onnx" --overwrite --threshold 0.17 \
  --licence Apache-2.0 --data "Composited walls, windows and doorways, over Poly Haven assets (CC0)."

transperceive train modest "$work/tabletop" "$work/rooms" --out "$work/modest" --epochs 20
transperceive export "$work/modest" --out "$work/modest.onnx" --overwrite \
  --licence Apache-2.0 --data "Path-traced tabletop scenes, lit and textured by Poly Haven assets (CC0)."
