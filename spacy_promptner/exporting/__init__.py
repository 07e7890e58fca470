"""Writing a pipeline whose whole network runs in ONNX Runtime."""
