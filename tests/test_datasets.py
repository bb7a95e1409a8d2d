"""One small data set, as each labelling tool exports it."""

import json
import re

import cv2
import numpy as np
import pytest
from running import cli

from station.errors import StationError
from station_models.formats import sound_dataset

BOX = "0 0.3 0.5 0.4 0.5"
EXPECTED = {("a", "train"): ["moth", 20, 25, 100, 75], ("b", "val"): ["wasp", 20, 25, 100, 75]}


def coco(name, category):
    return json.dumps(
        {
            "images": [{"id": 0, "file_name": name, "width": 200, "height": 100}],
            "categories": [
                {"id": 0, "name": "project", "supercategory": "none"},
                {"id": 1, "name": "moth", "supercategory": "project"},
                {"id": 2, "name": "wasp", "supercategory": "project"},
            ],
            "annotations": [
                {"id": 7, "image_id": 0, "category_id": category, "bbox": [20, 25, 80, 50]}
            ],
        }
    )


def voc(label, width=200):
    corners = "<xmin>20</xmin><ymin>25</ymin><xmax>100.0</xmax><ymax>75</ymax>"
    return (
        f"<annotation><size><width>{width}</width><height>100</height></size>"
        f"<object><name>{label}</name><bndbox>{corners}</bndbox></object></annotation>"
    )


EXPORTS = {
    "Roboflow YOLO, with a polygon": {
        "data.yaml": "train: ../train/images\nnc: 2\nnames: ['moth', 'wasp']",
        "train/images/a.jpg": 1,
        "train/labels/a.txt": BOX,
        "valid/images/b.jpg": 2,
        "valid/labels/b.txt": "1 0.1 0.25 0.5 0.3 0.2 0.75",
    },
    "CVAT YOLO, saved on Windows": {
        "obj.names": "\ufeffmoth\r\nwasp\r\n\r\n",
        "train.txt": "data/obj_Train_data/a.JPG",
        "obj_Train_data/a.JPG": 1,
        "obj_Train_data/a.txt": f"\ufeff{BOX}\r\n\r\n",
        "obj_Validation_data/b.png": 2,
        "obj_Validation_data/b.txt": "1.0\t0.3\t0.5\t0.4\t0.5 ",
    },
    "YOLO with numbered names": {
        "data.yaml": "names:\n  1: wasp\n  0: moth",
        "images/train/a.jpg": 1,
        "labels/train/a.txt": BOX,
        "images/val/b.jpg": 2,
        "labels/val/b.txt": "1" + BOX[1:],
    },
    "Roboflow COCO": {
        "train/a.jpg": 1,
        "train/_annotations.coco.json": coco("a.jpg", 1),
        "valid/b.jpg": 2,
        "valid/_annotations.coco.json": coco("b.jpg", 2),
    },
    "CVAT COCO": {
        "images/a.jpg": 1,
        "images/b.jpg": 2,
        "images/never-labelled.jpg": 3,
        "annotations/instances_Train.json": coco("a.jpg", 1),
        "annotations/instances_Validation.json": coco("images\\b.jpg", 2),
    },
    "CVAT VOC": {
        "JPEGImages/a.jpg": 1,
        "JPEGImages/b.jpg": 2,
        "Annotations/a.xml": voc("moth"),
        "Annotations/b.xml": voc("wasp"),
        "ImageSets/Main/val.txt": "b\r\n",
    },
    "LabelImg VOC": {
        "train/a.jpg": 1,
        "train/a.xml": voc("moth", width=0),
        "val/b.jpg": 2,
        "val/b.xml": voc(" wasp "),
    },
    "YOLO, renamed by hand": {
        "DATA.YAML": "\ufeffNames:\r\n  - moth \r\n\r\n  - wasp\r\n",
        "Train/a.jpg": 1,
        "Train/A.TXT": BOX,
        "Val/b.jpg": 2,
        "Val/B.txt": "1" + BOX[1:],
    },
    "COCO with numbers as text, by two people": {
        "train/a.jpg": 1,
        "train/coco.json": re.sub(r"(\d+)", r'"\1"', coco("a.jpg", 1)),
        "valid/b.jpg": 2,
        "valid/coco.json": "\ufeff" + coco("B.JPG", "2").replace("wasp", "Wasp\\u00a0"),
    },
    "VOC in capitals": {
        "JPEGImages/a.jpg": 1,
        "JPEGImages/b.jpg": 2,
        "Annotations/a.xml": "\ufeff" + voc("moth").upper().replace("MOTH", "moth"),
        "Annotations/b.xml": voc("wasp"),
        "imagesets/main/VAL.txt": "\r\nb.jpg\r\n",
    },
}


def write(folder, files):
    """A number stands for a photo, and seeds its noise."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, int):
            (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        else:
            noise = np.random.default_rng(content).integers(0, 256, (25, 50, 3), np.uint8)
            cv2.imwrite(str(folder / name), cv2.resize(noise, (200, 100)))
    return folder


@pytest.mark.parametrize("tool", EXPORTS)
def test_every_export_reads_the_same(tmp_path, tool):
    dataset = sound_dataset(write(tmp_path, EXPORTS[tool]))
    assert dataset.classes == ["moth", "wasp"]
    read = {}
    for entry in dataset.entries:
        [[*box, label]] = entry.load().truth.round().tolist()
        read[entry.photo.stem, entry.split] = [dataset.classes[int(label)], *box]
    assert read == EXPECTED


@pytest.mark.parametrize(
    ("tool", "name", "content", "words"),
    [
        ("YOLO with numbered names", "data.yaml", "names: 3", "list of `names`"),
        ("YOLO with numbered names", "data.yaml", "names: {1: a, 2: b}", "from 0"),
        ("YOLO with numbered names", "data.yaml", "nc: 2\nnames: [a", "line 2"),
        ("CVAT YOLO, saved on Windows", "obj.names", "\r\n", "names no class"),
        ("CVAT YOLO, saved on Windows", "obj.names", "moth".encode("utf-16"), "as UTF-8"),
        ("LabelImg VOC", "val/b.xml", voc(" "), "no name for a class"),
        ("LabelImg VOC", "val/b.xml", '<?xml version="1.0" encoding="ANSI"?><a/>', "ANSI"),
        ("Roboflow COCO", "train/_annotations.coco.json", "{", "not valid JSON"),
        ("Roboflow COCO", "train/_annotations.coco.json", coco("a.jpg", 9), "annotation 7"),
        ("Roboflow COCO", "train/_annotations.coco.json", coco("x.jpg", 1), "no photo x.jpg"),
        ("LabelImg VOC", "val/b.xml", voc("wasp")[:-20], "not sound VOC"),
        ("LabelImg VOC", "val/b.xml", voc("wasp", width=50), "object 1: the box reaches outside"),
    ],
)
def test_damage_is_named_with_its_file(tmp_path, tool, name, content, words):
    with pytest.raises(StationError) as error:
        sound_dataset(write(tmp_path, EXPORTS[tool] | {name: content}))
    assert name in str(error.value)
    assert words in str(error.value)


def test_check_lists_bad_boxes_by_line_and_photos_that_recur(tmp_path):
    lines = [
        BOX,
        "5 .5 .5 .1 .1",
        "0 60 50 80 50",
        "0 .5 .5 0 .1",
        "0 0,5 0,5 0,1 0,1",
        "0 nan 1 1 1",
    ]
    extra = {"labels/train/a.txt": "\n".join(lines), "images/test/copy.png": 1}
    extra |= {"images/val/broken.jpg": "text", "labels/val/lost.txt": BOX}
    result = cli("model", "check", write(tmp_path, EXPORTS["YOLO with numbered names"] | extra))
    assert result.returncode == 1
    for words in [
        *(f"a.txt, line {number}" for number in range(2, 7)),
        "copy.png (test) is the same photo as",
        "broken.jpg: not a JPEG",
        "lost.txt: there is no photo",
        "Problems: 8",
    ]:
        assert words in result.stdout


@pytest.mark.parametrize("name", ["pests", "cards", "leaves", "rice", "tomato"])
def test_the_public_data_sets_read_without_a_problem(data, name):
    dataset = sound_dataset(data / name)
    assert len(dataset.split("test")) == len(list((data / name / "images" / "test").iterdir()))
