"""A light trap that lures, photographs and counts corn pests."""

import os

# Or onnxruntime reports to its makers, over the metered link. It looks only as it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
