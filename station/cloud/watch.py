"""What the fleet server does by itself: it sends alerts, and lets commands expire."""

import time

from sqlalchemy import select, update

from station.errors import StationError
from station.notify import Ledger

from . import commands
from .archive import FleetArchive
from .database import inserting
from .fleet import Fleet
from .overview import Station
from .tables import facts, stations

# A round over the whole fleet is cheap for a few stations, and not for a thousand.
ROUND_S, ROUND_S_A_STATION = 3, 0.06
RETRY_S = 300.0
LEASE_S = 120
LONG_SILENCE_S = 24 * 3600


class Watch:
    def __init__(self, fleet: Fleet) -> None:
        self._fleet, self._database, self._lease = fleet, fleet.database, ""

    def round(self) -> None:
        if self._take_turn():
            pause_s = RETRY_S
            try:
                commands.expire(self._database)
                pause_s = ROUND_S + ROUND_S_A_STATION * self._alert()
            finally:
                self._hold_for(pause_s)
        self._fleet.stopping.wait(1)

    def _take_turn(self) -> bool:
        """One worker at a time, so that no alert is sent twice."""
        if not (row := self._database.row(select(facts).where(facts.c.name == "watch"))):
            with self._database.writing() as db:
                db.execute(inserting(db, facts).values(("watch", "0")).on_conflict_do_nothing())
            return False
        self._lease = row.value
        return float(row.value) <= time.time() and self._hold_for(LEASE_S)

    def _hold_for(self, seconds: float) -> bool:
        ours = (facts.c.name == "watch") & (facts.c.value == self._lease)
        self._lease = repr(time.time() + seconds)
        return bool(self._database.write(update(facts).where(ours).values(value=self._lease)))

    def _alert(self) -> int:
        """Returns how many stations there are."""
        options = self._fleet.options
        if not options.notify:
            return 0
        query = select(stations.c.id, stations.c.has_news, stations.c.alerted)
        known = {row.id: row for row in self._database.rows(query)}
        for station in self._fleet.stations():
            if (row := known.get(station.id)) and not station.revoked:
                self._alert_of(station, row.alerted, has_news=row.has_news)
            if self._fleet.stopping.is_set():
                break
            if float(self._lease) - time.time() < LEASE_S / 2 and not self._hold_for(LEASE_S):
                break
        return len(known)

    def _alert_of(self, station: Station, kept: str | None, *, has_news: bool) -> None:
        options, archive = self._fleet.options, FleetArchive(self._fleet, station)
        own, ledger = update(stations).where(stations.c.id == station.id), Ledger(kept, time.time())
        # One that waits to be put in its field has no fault.
        faults = dict(station.needs_visit) if station.heard else {}
        if station.heard and time.time() - station.heard.timestamp() > LONG_SILENCE_S:
            # Or one that is silent every night would hide the day on which it died.
            faults["silent_for_a_day"] = faults.get("silent", "")
        ledger.note_faults({name: text for name, text in faults.items() if text})
        if has_news:
            self._database.write(own.values(has_news=False))
            ledger.note_season(archive, f"{options.url}{station.path}/review")
        try:
            ledger.send(options.notify, archive.about())
        except StationError:
            self._database.write(own.values(has_news=True))
            raise
        if ledger.dump() != (kept or Ledger(None, 0).dump()):
            self._database.write(own.values(alerted=ledger.dump()))
