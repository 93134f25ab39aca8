"""The int8 engine for CPUs, on ONNX Runtime."""

import os

# ONNX Runtime records telemetry as it is imported, unless this is set first. Only this package imports it.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
