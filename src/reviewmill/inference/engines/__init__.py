"""What runs an encoder: onnxruntime on a CPU, or torch."""
