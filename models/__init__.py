"""The training kit, installed as `station_models`. Needs the `train` extra."""
