"""From a photo to boxes. The station, evaluation and benchmarks all share this pipeline."""
