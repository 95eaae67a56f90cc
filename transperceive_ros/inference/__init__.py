"""Model files and the networks that run them on ONNX Runtime."""
