"""`station panel`."""

import re
from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option

from station.errors import StationError
from station.system.places import HERE


def panel(
    url: Annotated[
        str | None, Option(help="By default, where the token's station listens.")
    ] = None,
    token_file: Path = HERE.token,
    screenshot: Annotated[
        Path | None, Option(dir_okay=False, help="Write the home screen as a PNG, and end.")
    ] = None,
    browser: Annotated[
        int | None, Option(min=0, max=65535, metavar="PORT", help="Show it in a browser.")
    ] = None,
    size: Annotated[str, Option(help="Where it is not on the Pi's own screen.")] = "800x480",
) -> None:
    """Run the touchscreen: on the Pi's screen, or in a window on a desktop."""
    sides = re.fullmatch(r"(\d{3,4})[xX×](\d{3,4})", size)
    if not sides or not 1.6 <= int(sides[1]) / max(480, int(sides[2])) <= 2:
        raise BadParameter("should be like 800x480 or 1280x720", param_hint="--size")
    from station.client import Client

    try:
        from station.panel import launch
    except ModuleNotFoundError as error:
        raise StationError(
            f"The touchscreen needs the panel extra, and {error.name} is missing. "
            "In the checkout: pip install '.[panel]'"
        ) from None
    client, pixels = Client(url, token_file), (int(sides[1]), int(sides[2]))
    if screenshot:
        launch.screenshot(client, pixels, screenshot)
    else:
        launch.run(client, pixels, browser)
