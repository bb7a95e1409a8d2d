"""The routes behind the touchscreen and the page. They are not for scripts."""

import asyncio
import base64
import io
import shutil
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Annotated

import segno
from fastapi import APIRouter, Depends, Query, Request
from fastapi.concurrency import run_in_threadpool

from station.archive import bare_nights
from station.core.commands import AnyCommand
from station.core.settings import Section
from station.errors import StationError
from station.insight.nights import night_of
from station.mcu.wire import PROTOCOL_HASH
from station.network import phone_address
from station.records import Status
from station.system.hotspot import hotspot_login
from station.system.profiles import HOTSPOT_ADDRESS
from station.vision.bundle import MANIFEST_FILE, Manifest, bundle_file, load_bundle
from station.words import Language, Say, speaking

from .backend import Backend
from .bodies import SmallBody, described, sender
from .gate import at_most
from .server import EVERYWHERE
from .wording import View, night_view, photo_view, trap_view

CHART_NIGHTS = 14
# A tap that is held up on its way must not switch anything by then.
TAP_EXPIRES = timedelta(seconds=15)
VERDICTS = {"ok": "OK", "absent": "–", "failed": "FAILED"}
ANSWER_WITHIN_S, LOOK_S = 60, 0.02


async def _language(lang: Language = "en") -> Say:
    return speaking(lang)


Speech = Annotated[Say, Depends(_language)]


def _nights(backend: Backend, status: Status, count: int, say: Say) -> list[View]:
    last = night_of(status.time)
    first = last - timedelta(days=count - 1)
    return [night_view(night, say) for night in bare_nights(backend.archive, first, last, last)]


def _signal(backend: Backend, status: Status, say: Say) -> str:
    uplink = {True: "Online", False: "Offline", None: "No uplink"}[backend.online()]
    signal = status.health and status.health.signal_pct
    return f"{say('No modem') if signal is None else f'4G {signal}%'}  ·  {say(uplink)}"


@lru_cache(maxsize=1)
def _checked_manifest(model: str, _described: bytes | None) -> Manifest:
    """Hashing a model takes long, so it is done again only when its manifest has changed."""
    return load_bundle(model).manifest


def _system(backend: Backend, say: Say) -> View:
    disk, health = shutil.disk_usage(backend.folder), backend.status().health
    assert health
    try:
        model = _checked_manifest(health.model, bundle_file(health.model, MANIFEST_FILE))
        name = f"{model.name} {model.sha256[:8]}"
        terms = [say(model.terms), *(f"{s.name} ({s.terms})" for s in model.training_data)]
    except StationError as error:
        name, terms = health.model, [say(str(error))]
    rows = {
        "Software": health.version,
        "MCU protocol": f"{PROTOCOL_HASH:08x}",
        "Model": name,
        "Disk": say(f"{disk.free / 1e9:.1f} of {disk.total / 1e9:.0f} GB free"),
        "Waiting to be sent": str(backend.store.outbox.backlog()),
        "Data this month": f"{health.data_used_mb:.1f} / {health.data_budget_mb:g} MB",
    }
    return {"rows": [(say(label), text) for label, text in rows.items()], "terms": terms}


def _form(backend: Backend, say: Say) -> list[View]:
    settings, form = backend.settings_file.current, []
    for name, values in settings.shown().items():
        section: Section = getattr(settings, name)
        for key, about in section.model_json_schema()["properties"].items():
            form.append(
                {
                    "section": name,
                    "heading": say(f"[{name}]"),
                    "key": key,
                    "value": values[key],
                    "label": say(about["title"]),
                    "help": say(about["description"]),
                    "type": about.get("format", about["type"]),
                    "least": about.get("minimum"),
                    "most": about.get("maximum"),
                    "choices": {c: say(f"[{c}]") for c in about.get("enum", [])},
                }
            )
    return form


def view_routes(backend: Backend) -> APIRouter:
    routes = APIRouter(prefix="/view", include_in_schema=False)

    @routes.get("")
    def now(say: Speech) -> View:
        status = backend.status()
        return trap_view(status, say) | {
            "tonight": _nights(backend, status, 1, say)[0],
            "signal": _signal(backend, status, say),
            "newest": backend.store.newest_capture_id(),
            "display": backend.settings_file.current.display,
            "has_pin": backend.pin.is_set,
            "expires": datetime.now(UTC) + TAP_EXPIRES,
        }

    @routes.get("/photos")
    def photos(say: Speech, before: str | None = None) -> View:
        """The newest photo, or the one before another."""
        captures = backend.store.captures(2, before)
        return {
            "photo": photo_view(captures[0], say) if captures else None,
            "more": len(captures) > 1,
        }

    @routes.get("/nights")
    def nights(say: Speech) -> list[View]:
        return _nights(backend, backend.status(), CHART_NIGHTS, say)

    @routes.get("/scouting")
    def scouting(say: Speech, limit: Annotated[int, Query(ge=1, le=50)] = 10) -> list[View]:
        return [photo_view(record, say) for record in backend.store.latest_scouting(limit)]

    @routes.get("/system")
    def system(say: Speech) -> View:
        return _system(backend, say)

    @routes.get("/settings")
    def settings(say: Speech) -> list[View]:
        return _form(backend, say)

    @routes.get("/link")
    def link(request: Request) -> View:
        """With the token after the #, which a browser sends to no server."""
        host = backend.started_with.web.host
        if host in EVERYWHERE and not (host := phone_address() or ""):
            raise StationError("The station is on no Wi-Fi or Ethernet, so no phone can reach it.")
        address = f"http://{f'[{host}]' if ':' in host else host}:{request.scope['server'][1]}/"
        code = io.BytesIO()
        segno.make(f"{address}#token={backend.token}").save(code, "png", scale=8)
        login = hotspot_login(backend.folder) if host == HOTSPOT_ADDRESS else None
        return {
            "address": address,
            "wifi": "  ·  ".join(login or ()),
            "code": base64.b64encode(code.getvalue()).decode(),
        }

    @routes.post("/self-test", dependencies=[at_most()])
    def self_test(say: Speech) -> list[View]:
        checks = sorted(backend.self_test(), key=lambda check: check.result != "failed")
        return [
            {"result": c.result, "verdict": say(VERDICTS[c.result])}
            | {"label": say(c.name), "text": say(c.message)}
            for c in checks
        ]

    return routes


def tap_routes(backend: Backend) -> APIRouter:
    routes = APIRouter(prefix="/view", include_in_schema=False)

    @routes.post("/command", openapi_extra=described(AnyCommand))
    async def command(body: SmallBody, request: Request, say: Speech) -> View:
        """Waits for the last answer."""
        answer = (await run_in_threadpool(backend.submit, body, sender(request))).answer
        for _ in range(round(ANSWER_WITHIN_S / LOOK_S)):
            if answer.status != "accepted" or not answer.id:
                break
            await asyncio.sleep(LOOK_S)
            latest = await run_in_threadpool(backend.store.commands.answer, answer.id)
            if latest is None:  # A failing disk has not kept it, and has a fault of its own.
                return {"problem": None}
            answer = latest
        problem = "It has not finished yet." if answer.status == "accepted" else answer.reason
        return {"problem": problem and say(problem)}

    return routes
