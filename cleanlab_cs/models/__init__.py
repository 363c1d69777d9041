"""Backbones, the classifier, the generative networks, fast embedding and ONNX export."""
