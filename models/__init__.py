"""The training kit, installed as `station_models`. Needs the `train` extra."""

import station  # noqa: F401  (It turns onnxruntime's telemetry off, so it must come first.)
