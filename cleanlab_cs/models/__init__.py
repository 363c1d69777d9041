"""Networks and what runs them: backbones, the classifier, augmentation, devices, ONNX export."""
