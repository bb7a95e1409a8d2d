"""Reads YOLO, COCO and VOC folders as Roboflow, CVAT and LabelImg export them."""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from typing import Any
from xml.etree import ElementTree

import yaml

from station.errors import StationError
from station.vision.photo import photos_in, read_photo

from .dataset import SPLITS, Dataset, Entry

CLASS_LISTS = ("data.yaml", "data.yml", "dataset.yaml", "obj.names", "classes.txt")


def _files(folder: Path, pattern: str) -> list[Path]:
    visible = (path for path in folder.rglob("*") if not path.name.startswith("."))
    return sorted(path for path in visible if Path(path.name.lower()).match(pattern))


def _text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise StationError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


class _Photos:
    """Finds the photo that a label file names. Splits may reuse a name, so the nearest wins."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset, self._by_stem = dataset, defaultdict(list)
        for entry in dataset.entries:
            self._by_stem[entry.photo.stem].append(entry)

    def find(self, stem: str, label_file: Path, folders: tuple[str, ...] = ()) -> Entry | None:
        near, split = {*label_file.parts, *folders}, self._dataset.split_of(label_file)
        return max(
            self._by_stem[stem],
            key=lambda entry: (entry.split == split, len(near & set(entry.photo.parts))),
            default=None,
        )


def _yolo_classes(path: Path) -> list[str]:
    if path.suffix.lower() not in (".yaml", ".yml"):
        return [line.strip() for line in _text(path).splitlines() if line.strip()]
    try:
        names = yaml.safe_load(_text(path))["names"]
        if isinstance(names, dict):
            names = [name for _, name in sorted((int(n), name) for n, name in names.items())]
        if not isinstance(names, list):
            raise TypeError
    except (yaml.YAMLError, TypeError, KeyError, ValueError):
        raise StationError(f"{path} should be YAML with a list of `names`.") from None
    return [str(name).strip() for name in names]


def _yolo_corners(numbers: list[float]) -> list[float]:
    if len(numbers) == 4:
        x, y, width, height = numbers
        return [x - width / 2, y - height / 2, x + width / 2, y + height / 2]
    if len(numbers) < 6 or len(numbers) % 2:
        raise ValueError
    return [min(numbers[::2]), min(numbers[1::2]), max(numbers[::2]), max(numbers[1::2])]


def _read_yolo(dataset: Dataset, photos: _Photos, class_list: Path) -> None:
    dataset.classes = _yolo_classes(class_list)
    for path in _files(dataset.folder, "*.txt"):
        entry = photos.find(path.stem, path)
        if not entry:
            if "labels" in path.relative_to(dataset.folder).parts and path.name not in CLASS_LISTS:
                dataset.problems.append(f"{path}: there is no photo of that name.")
            continue
        for number, line in enumerate(_text(path).splitlines(), start=1):
            if not line.strip():
                continue
            where = f"{path}, line {number}"
            try:
                label, *numbers = map(float, line.split())
                if not label.is_integer():
                    raise ValueError
                dataset.add_box(entry, where, _yolo_corners(numbers), int(label))
            except ValueError:
                expected = "'class x y width height', or a class and a polygon"
                dataset.problems.append(f"{where}: expected {expected}, found {line!r:.60}.")


def _coco_files(folder: Path) -> Iterator[tuple[Path, dict[str, Any]]]:
    for path in _files(folder, "*.json"):
        try:
            content = json.loads(_text(path))
        except (ValueError, RecursionError) as error:
            raise StationError(f"{path} is not valid JSON: {error}.") from None
        if isinstance(content, dict) and {"images", "annotations", "categories"} <= set(content):
            yield path, content


def _read_coco(dataset: Dataset, photos: _Photos, path: Path, coco: dict[str, Any]) -> list[Entry]:
    # Roboflow adds the project itself as a category, which is the parent of all the others.
    used = {annotation["category_id"] for annotation in coco["annotations"]}
    parents = {category.get("supercategory") for category in coco["categories"]}
    labels = {
        category["id"]: dataset.class_number(category["name"].strip())
        for category in sorted(coco["categories"], key=lambda category: category["id"])
        if category["id"] in used
        or category["name"] not in parents
        or category["name"] == category.get("supercategory")
    }
    listed = {}
    for image in coco["images"]:
        name = PureWindowsPath(image["file_name"])
        if entry := photos.find(name.stem, path, name.parts):
            entry.split = dataset.split_of(path, otherwise=entry.split)
            listed[image["id"]] = entry, (image["width"], image["height"]) * 2
        else:
            dataset.problems.append(f"{path}: there is no photo {name.name}.")
    known = {image["id"] for image in coco["images"]}
    for annotation in coco["annotations"]:
        where = f"{path}, annotation {annotation.get('id')}"
        if annotation["image_id"] not in known or annotation["category_id"] not in labels:
            dataset.problems.append(f"{where}: its image or its category is not listed.")
        elif annotation["image_id"] in listed:
            entry, sides = listed[annotation["image_id"]]
            x, y, width, height = map(float, annotation["bbox"])
            pixels = zip((x, y, x + width, y + height), sides, strict=True)
            shares = [px / side for px, side in pixels]
            dataset.add_box(entry, where, shares, labels[annotation["category_id"]])
    return [entry for entry, _ in listed.values()]


def _read_voc(dataset: Dataset, photos: _Photos, path: Path) -> None:
    root = ElementTree.parse(path).getroot()
    if root.tag != "annotation":
        return
    named = PureWindowsPath(root.findtext("filename", "")).stem
    entry = photos.find(path.stem, path) or photos.find(named, path)
    if not entry:
        dataset.problems.append(f"{path}: there is no photo of that name.")
        return
    size = [float(root.findtext(f"size/{side}") or 0) for side in ("width", "height")]
    if not all(size):  # LabelImg writes zeros for some files.
        photo = read_photo(entry.photo, enough_px=1)
        size = [photo.width, photo.height]
    for number, insect in enumerate(root.iterfind("object"), start=1):
        pixels = [
            insect.findtext(f"bndbox/{side}", "") for side in ("xmin", "ymin", "xmax", "ymax")
        ]
        shares = [float(px) / side for px, side in zip(pixels, size * 2, strict=True)]
        label = dataset.class_number(insect.findtext("name", "").strip())
        dataset.add_box(entry, f"{path}, object {number}", shares, label)


def _finish_voc(dataset: Dataset, photos: _Photos) -> None:
    """Splits may be lists of names. Classes have no order of their own, so they are sorted."""
    for path in _files(dataset.folder, "*.txt"):
        if path.parent.name == "Main" and (split := dataset.split_of(path, "")) in SPLITS:
            for line in _text(path).splitlines():
                if entry := photos.find(PureWindowsPath(line.strip()).name, path):
                    entry.split = split
    order = sorted(dataset.classes)
    for entry in dataset.entries:
        for box in entry.boxes:
            box[4] = order.index(dataset.classes[int(box[4])])
    dataset.classes = order


@contextmanager
def _noting_damage(dataset: Dataset, path: Path, kind: str) -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        dataset.problems.append(f"{path}: not sound {kind}: {error} is missing.")
    except (
        ElementTree.ParseError,
        AttributeError,
        TypeError,
        ValueError,
        ZeroDivisionError,
    ) as error:
        dataset.problems.append(f"{path}: not sound {kind}: {error}.")


def read_dataset(folder: Path) -> Dataset:
    """Everything that can be read, with the rest in `problems`."""
    dataset = Dataset(folder)
    dataset.entries = [Entry(photo, dataset.split_of(photo.parent)) for photo in photos_in(folder)]
    photos = _Photos(dataset)
    class_lists = [path for name in CLASS_LISTS for path in _files(folder, name)]
    if cocos := list(_coco_files(folder)):
        # A photo that no file lists has not been looked at, so it is not an empty one.
        dataset.entries = []
        for path, coco in cocos:
            with _noting_damage(dataset, path, "COCO"):
                dataset.entries += _read_coco(dataset, photos, path, coco)
    elif vocs := _files(folder, "*.xml"):
        for path in vocs:
            with _noting_damage(dataset, path, "VOC"):
                _read_voc(dataset, photos, path)
        _finish_voc(dataset, photos)
    elif class_lists:
        _read_yolo(dataset, photos, class_lists[0])
    if not dataset.problems and not any(entry.boxes for entry in dataset.entries):
        raise StationError(
            f"{folder} has no boxes. It needs COCO's JSON, VOC's XML, or YOLO's text files with "
            f"one of {', '.join(CLASS_LISTS)}."
        )
    return dataset


def sound_dataset(folder: Path) -> Dataset:
    """A lost box would teach that an insect is background, so any problem is an error."""
    dataset = read_dataset(folder)
    if dataset.problems:
        raise StationError(
            f"{dataset.problems[0]} `station model check {folder}` lists all "
            f"{len(dataset.problems)} problems."
        )
    return dataset
