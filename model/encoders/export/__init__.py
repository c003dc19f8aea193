"""CLIP's towers as ONNX graphs."""
