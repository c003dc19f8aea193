"""CLIP encoders: loading, export to ONNX, and the runtimes behind one interface."""
