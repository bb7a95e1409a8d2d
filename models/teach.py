"""Teaches a model from reviewed photos, with none of those that it first trained on.

Everything before the heads stays as it is, bit for bit. The heads learn boxes and corrections,
and each species that they cannot name gets a `Likeness` of its own.
"""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from station.errors import StationError
from station.files import write_atomically
from station.vision.bundle import UNNAMED, Bundle, Comparison, Source, checksum, load_bundle
from station.vision.detector import Detector

from .comparison import compare
from .dataset import Dataset
from .design import Switch
from .graft import with_species, without_species
from .graph import Graph
from .holdout import FEWEST_PHOTOS, hold_out
from .lesson_views import draw_views
from .likeness import Examples, examples_in, fit_likeness
from .memory import Memory, recall, thinned
from .reviewed import opened, renumber
from .sightings import links, sighting_of
from .strangers import draw_strangers
from .tuning import tune_heads

STEPS = 300
VIEWS_A_STEP, MOST_VIEWS = 3, 1500
OWN_PHOTOS = Source(name="Reviewed photos, by `station model teach`", terms="their owner's")


def _heads_only(start: str, bundle: Bundle, memory: Memory) -> Graph:
    network = memory.network
    if network.subject != "insects" or Switch.M not in network.design:
        raise StationError(
            f"Only an insect model with the M backbone can be taught, and {start} is not one. "
            "Use `station model train --from`."
        )
    graph = Graph(without_species(bundle.onnx, len(network.classes)))
    if not graph.has_heads(network.heads):
        raise StationError(f"The weights in {start} are not those that its model was made from.")
    return graph


def _beyond_the_heads(classes: list[str], examples: Examples, named: float) -> Iterator[int]:
    """The new species, and the old ones that the heads still often fail to name."""
    for label, name in enumerate(classes):
        own = examples[examples.labels == label]
        photos = len(np.unique(own.photos))
        if label >= examples.odds.shape[-1]:
            if photos < 2:
                raise StationError(
                    f"The model sees insects boxed as {name} in fewer than two catches. Check that "
                    "the boxes fit them, review more photos, or give more --steps. To drop a "
                    "species that was taught before, start from the model before it."
                )
            yield label
        elif (
            name != UNNAMED
            and photos >= FEWEST_PHOTOS
            and np.median(own.odds[..., label].mean(1)) < named
        ):
            yield label


def _learn(
    old: Bundle, graph: Graph, memory: Memory, dataset: Dataset, steps: int, seed: int
) -> tuple[bytes, Memory]:
    rng, network = np.random.default_rng(seed), memory.network
    seen = [sighting_of(entry) for entry in dataset.entries]
    linked = links(seen)
    hold_out(dataset, len(old.manifest.classes), seen, linked, memory.sightings)
    trained = [n for n, entry in enumerate(dataset.entries) if entry.split == "train"]
    # Photos of the same insects go by one number, so that one is never judged by another.
    catches = [seen[linked[n].argmax()].photo for n in trained]

    count = min(MOST_VIEWS, VIEWS_A_STEP * steps)
    numbered = draw_views(rng, Detector(old), dataset.split("train"), count)
    views = [view for _, view in numbered]
    strangers = draw_strangers(rng, count // 2, views)
    tune_heads(rng, network, graph, views, strangers, steps)
    graph.set_heads(network.heads)

    fresh = examples_in(rng, graph, ((catches[n], view) for n, view in numbered))
    # A photo that comes again may have been reviewed anew, so what it taught before is dropped.
    again = [seen[n].photo for n in trained]
    earlier = (known[~np.isin(known.photos, again)] for known in memory.examples)
    examples = thinned(rng, Examples.joined([*earlier, fresh]))
    others = examples_in(rng, graph, enumerate(strangers))
    fitted = (
        fit_likeness(label, examples, others, network.classes, graph.tap_widths)
        for label in _beyond_the_heads(dataset.classes, examples, old.manifest.thresholds.named)
    )
    onnx = with_species(graph.content(), [likeness for likeness in fitted if likeness])
    sightings = {sighting.photo: sighting for sighting in memory.sightings}
    sightings |= {seen[n].photo: seen[n] for n in trained}
    return onnx, Memory(network, [*sightings.values()], [examples])


def teach(photos: Path, start: str, out: Path, steps: int = STEPS, seed: int = 0) -> Comparison:
    """Writes the new bundle as the ZIP `out`, even where it is the worse one."""
    inputs = photos.resolve(), Path(start).resolve()
    if out.suffix.lower() != ".zip" or out.is_dir() or out.resolve() in inputs:
        raise StationError(f"--out {out} should name a new file that ends in .zip.")
    if not (out.parent.is_dir() and os.access(out.parent, os.W_OK)):
        raise StationError(f"{out.parent} is not a folder that can be written to.")
    old = load_bundle(start)
    memory = recall(start, old)
    graph = _heads_only(start, old, memory)
    with opened(photos) as dataset:
        for name in renumber(dataset, old.manifest.classes):
            print(f"{name} is in fewer than {FEWEST_PHOTOS} photos, so it stays {UNNAMED}.")
        onnx, memory = _learn(old, graph, memory, dataset, steps, seed)
        new = Bundle(old.manifest, onnx).amended(
            name=out.stem,
            classes=dataset.classes,
            sha256=checksum(onnx),
            training_data=list(dict.fromkeys([*old.manifest.training_data, OWN_PHOTOS])),
            accuracy={},
        )
        comparison = compare(old, new, dataset)
    try:
        write_atomically(out, new.amended(comparison=comparison).zipped(memory.files()))
    except OSError as error:
        raise StationError(f"{out} cannot be written: {error.strerror}.") from None
    return comparison
