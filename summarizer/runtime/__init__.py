"""Network execution: weights, ONNX export, the export cache and inference engines."""

import os

# ONNX Runtime sends telemetry unless this is set before it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
