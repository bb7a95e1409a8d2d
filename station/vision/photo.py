"""Reads photos as people bring them, upright and no larger than they are needed."""

import io
import struct
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, UnidentifiedImageError
from PIL.Image import Transpose
from PIL.JpegImagePlugin import JpegImageFile

from station.errors import StationError

Picture = NDArray[np.uint8]
"""Rows of BGR pixels."""

JPEG_START, JPEG_END = b"\xff\xd8", b"\xff\xd9"
STRIP_ROWS = 64
MAX_PIXELS = 120_000_000
FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP")
# HEIC is listed so that such a file in a folder is refused by name rather than passed over.
SUFFIXES = {".jpg", ".jpeg", ".png", ".webp", ".tif", ".tiff", ".bmp", ".heic", ".heif"}
UPRIGHT = {
    2: Transpose.FLIP_LEFT_RIGHT,
    3: Transpose.ROTATE_180,
    4: Transpose.FLIP_TOP_BOTTOM,
    5: Transpose.TRANSPOSE,
    6: Transpose.ROTATE_270,
    7: Transpose.TRANSVERSE,
    8: Transpose.ROTATE_90,
}
QUARTER_TURNS = {UPRIGHT[orientation] for orientation in (5, 6, 7, 8)}

Image.MAX_IMAGE_PIXELS = None  # MAX_PIXELS takes its place, with a message of our own.
warnings.filterwarnings("ignore", module="PIL")  # About metadata, which is of no concern here.


@dataclass(frozen=True)
class Photo:
    """`width` and `height` are the upright file's. `picture` may be a reduced copy."""

    picture: Picture
    width: int
    height: int


def photos_in(folder: Path) -> list[Path]:
    """The photos in a folder and below it, without hidden files such as macOS's `._` twins."""
    photos = sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in SUFFIXES and not path.name.startswith(".") and path.is_file()
    )
    if not photos:
        raise StationError(f"{folder}: no photos there.")
    return photos


def read_photo(source: Path | bytes, enough_px: int | None = None) -> Photo:
    """At 1/2, 1/4 or 1/8 where its longer side still has `enough_px`. A JPEG decodes so."""
    name = "The photo" if isinstance(source, bytes) else source
    try:
        with (
            io.BytesIO(source) if isinstance(source, bytes) else source.open("rb") as file,
            Image.open(file, formats=FORMATS) as image,
        ):
            (width, height), pixels_at = image.size, file.tell()
            if width * height > MAX_PIXELS:
                raise StationError(
                    f"{name}: {width} x {height} is past the limit of {MAX_PIXELS // 10**6} MP."
                )
            if enough_px:
                share = enough_px / max(width, height)
                image.draft("RGB", (max(1, int(width * share)), max(1, int(height * share))))
            image.load()  # Pillow turns a TIFF upright here, and drops its tag.
            if isinstance(image, JpegImageFile):
                _check_whole(image, file, pixels_at)
            turn = UPRIGHT.get(image.getexif().get(ExifTags.Base.Orientation, 1))
            if turn in QUARTER_TURNS:
                width, height = height, width
            rgb = _as_rgb(image)
            if enough_px and max(rgb.size) >= 2 * enough_px:
                rgb = rgb.reduce(next(n for n in (8, 4, 2) if max(rgb.size) >= n * enough_px))
            # ImageOps.exif_transpose would also rewrite the other tags, and fail on damaged ones.
            return Photo(_as_bgr(rgb if turn is None else rgb.transpose(turn)), width, height)
    except UnidentifiedImageError:
        raise StationError(
            f"{name}: not a JPEG, PNG, WebP, TIFF or BMP photo (save HEIC as JPEG first)."
        ) from None
    except (OSError, SyntaxError, ValueError, TypeError, struct.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise StationError(f"{name}: cannot be read: {reason}.") from None


def _check_whole(jpeg: Image.Image, file: IO[bytes], pixels_at: int) -> None:
    """libjpeg takes the zeros that a power cut leaves for pixels, and after an end mark that
    comes too soon it paints the rest grey. Only a file that looks so is read again."""
    file.seek(-1, io.SEEK_END)
    is_grey = jpeg.getpixel((jpeg.width - 1, jpeg.height - 1)) in (128, (128, 128, 128))
    if not is_grey and file.read() != b"\0":
        return
    file.seek(0)
    content = file.read()
    if (end := content.find(JPEG_END, pixels_at)) < 0:
        raise OSError("image file is truncated")
    if not jpeg.info.get("progressive"):
        # Without the mark, a want of pixels is an error. libjpeg reads a few bytes ahead.
        with Image.open(io.BytesIO(content[:end] + bytes(16))) as unmarked:
            unmarked.draft("RGB", (1, 1))
            unmarked.load()


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):  # Pillow would clip 16-bit grey to white.
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def _as_bgr(image: Image.Image) -> Picture:
    """In strips, since Pillow holds the bytes that it hands over twice."""
    picture = np.empty((image.height, image.width, 3), np.uint8)
    for top in range(0, image.height, STRIP_ROWS):
        strip = picture[top : top + STRIP_ROWS]
        pixels = image.crop((0, top, image.width, top + len(strip))).tobytes("raw", "BGR")
        strip[:] = np.frombuffer(pixels, np.uint8).reshape(strip.shape)
    return picture


def resized(picture: Picture, longer_side_px: int) -> Picture:
    height, width = picture.shape[:2]
    scale = longer_side_px / max(height, width)
    size = max(1, round(width * scale)), max(1, round(height * scale))
    # Halving first averages every pixel, as INTER_AREA does, at a fraction of its cost.
    while scale <= 0.5 and min(picture.shape[:2]) > 1:
        picture = np.asarray(cv2.resize(picture, None, fx=0.5, fy=0.5))
        scale *= 2
    return picture if size == picture.shape[1::-1] else np.asarray(cv2.resize(picture, size))


def jpeg_bytes(picture: Picture, quality: int = 90) -> bytes:
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()
