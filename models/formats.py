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
from station.spelling import as_key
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


def _class_name(typed: object) -> str:
    """Two people's "Corn borer" and "corn_borer" are one class."""
    if not (name := as_key("" if typed is None else str(typed))):
        raise ValueError(f"{typed!r:.60} is no name for a class")
    return name


class _Photos:
    """Finds the photo that a label file names. Splits may reuse a name, so the nearest wins."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset, self._by_stem = dataset, defaultdict(list)
        for entry in dataset.entries:
            self._by_stem[entry.photo.stem.casefold()].append(entry)

    def find(self, stem: str, label_file: Path, folders: tuple[str, ...] = ()) -> Entry | None:
        near, split = {*label_file.parts, *folders}, self._dataset.split_of(label_file)
        return max(
            self._by_stem[stem.casefold()],
            key=lambda entry: (
                entry.split == split,
                len(near & set(entry.photo.parts)),
                entry.photo.stem == stem,
            ),
            default=None,
        )


def _yaml_names(path: Path) -> list[object]:
    try:
        # All as text, or a class named "no" or "010" would become False or 8.
        content = yaml.load(_text(path), yaml.BaseLoader)
        names = {as_key(key): value for key, value in content.items()}["names"]
        if isinstance(names, dict):
            numbered = {int(number): name for number, name in names.items()}
            if numbered.keys() != set(range(len(numbered))):
                raise StationError(f"{path}: number the `names` from 0, and leave none out.")
            names = [name for _, name in sorted(numbered.items())]
        if not isinstance(names, list):
            raise TypeError
    except (yaml.YAMLError, RecursionError) as error:
        raise StationError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    except (AttributeError, TypeError, KeyError, ValueError):
        raise StationError(f"{path} should be YAML with a list of `names`.") from None
    return names


def _yolo_classes(path: Path) -> list[str]:
    is_yaml = path.suffix.lower() in (".yaml", ".yml")
    names = _yaml_names(path) if is_yaml else filter(str.strip, _text(path).splitlines())
    try:
        if classes := list(map(_class_name, names)):
            return classes
    except ValueError as error:
        raise StationError(f"{path}: {error}.") from None
    raise StationError(f"{path} names no class.")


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
            *folders, name = map(str.lower, path.relative_to(dataset.folder).parts)
            if "labels" in folders and name not in CLASS_LISTS:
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
    used = {int(annotation["category_id"]) for annotation in coco["annotations"]}
    parents = {category.get("supercategory") for category in coco["categories"]}
    labels = {
        int(category["id"]): dataset.class_number(_class_name(category["name"]))
        for category in sorted(coco["categories"], key=lambda category: int(category["id"]))
        if int(category["id"]) in used
        or category["name"] not in parents
        or category["name"] == category.get("supercategory")
    }
    listed = {}
    for image in coco["images"]:
        name = PureWindowsPath(image["file_name"])
        if entry := photos.find(name.stem, path, name.parts):
            entry.split = dataset.split_of(path, otherwise=entry.split)
            listed[str(image["id"])] = entry, (float(image["width"]), float(image["height"])) * 2
        else:
            dataset.problems.append(f"{path}: there is no photo {name.name}.")
    known = {str(image["id"]) for image in coco["images"]}
    for annotation in coco["annotations"]:
        where = f"{path}, annotation {annotation.get('id')}"
        image_id, category_id = str(annotation["image_id"]), int(annotation["category_id"])
        if image_id not in known or category_id not in labels:
            dataset.problems.append(f"{where}: its image or its category is not listed.")
        elif image_id in listed:
            entry, sides = listed[image_id]
            x, y, width, height = map(float, annotation["bbox"])
            pixels = zip((x, y, x + width, y + height), sides, strict=True)
            shares = [px / side for px, side in pixels]
            dataset.add_box(entry, where, shares, labels[category_id])
    return [entry for entry, _ in listed.values()]


def _read_voc(dataset: Dataset, photos: _Photos, path: Path) -> None:
    root = ElementTree.parse(path).getroot()
    for element in root.iter():
        element.tag = element.tag.lower()
    if root.tag != "annotation":
        return
    named = PureWindowsPath(root.findtext("filename", "").strip()).stem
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
        label = dataset.class_number(_class_name(insect.findtext("name", "")))
        dataset.add_box(entry, f"{path}, object {number}", shares, label)


def _finish_voc(dataset: Dataset, photos: _Photos) -> None:
    """Splits may be lists of names. Classes have no order of their own, so they are sorted."""
    for path in _files(dataset.folder, "*.txt"):
        if path.parent.name.lower() == "main" and (split := dataset.split_of(path, "")) in SPLITS:
            for line in _text(path).splitlines():
                named = PureWindowsPath(line.strip())
                if entry := photos.find(named.name, path) or photos.find(named.stem, path):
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
        LookupError,
        OverflowError,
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
