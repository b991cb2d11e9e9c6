"""Trees beside ONNX Runtime."""
