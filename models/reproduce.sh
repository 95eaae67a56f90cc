#!/usr/bin/env bash
# Renders a shipped model's data and trains it into WORK/MODEL.onnx. Run it again to resume.
set -euo pipefail
usage="usage: reproduce.sh glassformer|modest ASSETS WORK [options of 'transperceive train']"
model=${1:?$usage} assets=${2:?$usage} work=${3:?$usage}
shift 3

simulate() { transperceive simulate dataset "$1" --assets "$assets" --out "$work/$2" --split "$3" --scenes "$4" --first "${5:-0}"; }
train() { transperceive train "$model" --out "$work/$model" "$@"; }
export_model() { transperceive export "$work/$model" --out "$work/$model.onnx" --overwrite --licence Apache-2.0 "$@"; }

case $model in
  glassformer)
    simulate walls panes train 2000
    simulate windows panes train 500
    simulate doorways panes train 700
    simulate entrances panes train 900
    simulate lifts panes train 200
    simulate displays panes train 1000
    simulate walls panes val 300
    simulate entrances panes val 50
    simulate lifts panes val 20
    train "$work/panes" --epochs 6 "$@"
    export_model --sharpness 1.5 --threshold 0.23 --dark-threshold 0.5 \
      --data "Renders, with Poly Haven assets (CC0) and photographs (MIT, BSD): see models/README.md."
    ;;
  modest)
    simulate tabletop tabletop train 220
    simulate workbench tabletop train 160 1000
    simulate handling tabletop train 50 2000
    simulate tabletop tabletop val 6 100
    simulate workbench tabletop val 6 200
    simulate handling tabletop val 5 300
    simulate rooms rooms train 150
    simulate rooms rooms val 8
    git -C "$(dirname "$0")" show 2707f4c:models/modest.onnx >"$work/release.onnx"  # that of 0.1.0
    train "$work/tabletop" "$work/rooms" --start "$work/release.onnx" --learn refine.shape \
      --epochs 3 --views 2 "$@"
    export_model --data "Path-traced tabletop scenes, with Poly Haven assets (CC0) and photographs (MIT): see models/README.md."
    ;;
  *)
    echo "$usage" >&2
    exit 2
    ;;
esac
