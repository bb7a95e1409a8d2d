"""`station backup` and `station restore`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from station.system.places import HERE

from .service import DataDir

NewBackup = Annotated[Path, Argument(metavar="FILE", help="A new .zip. It holds the secrets too.")]
Backup = Annotated[Path, Argument(metavar="FILE", exists=True, dir_okay=False)]


def backup(file: NewBackup, data_dir: DataDir = HERE.data) -> None:
    """Write the records, photos and settings to one file, whether or not the station runs."""
    from station.app.backup import back_up

    back_up(data_dir, file)
    print(f"Written to {file}.")


def restore(file: Backup, data_dir: DataDir = HERE.data) -> None:
    """Put a station's backup into a new or empty data folder."""
    from station.app import backup

    backup.restore(file, data_dir)
    print(f"Restored to {data_dir}.")
