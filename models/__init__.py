"""The training kit, installed as `station_models`. Needs the `train` extra."""

import os

import station  # noqa: F401  (It turns onnxruntime's telemetry off, so it must come first.)

# PyTorch's threads would spin, and run ten times slower as soon as anything else wants a core.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
