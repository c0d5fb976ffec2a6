"""Writing ONNX models, and checking them against what they were made from."""
