"""What a worker's routes and loops work with."""

import threading

from .accounts import Accounts
from .bridge import Bridge
from .database import Database
from .dispatch import Dispatcher
from .enrolment import Enrolment
from .options import Options
from .overview import Station, overview
from .storage import Storage


class Fleet:
    def __init__(self, options: Options) -> None:
        self.options, self.stopping = options, threading.Event()
        self.database = database = Database(options.folder, options.database)
        self.storage = Storage(options.folder, options.storage)
        self.accounts, self.enrolment = Accounts(database), Enrolment(database)
        self.bridge = Bridge(options.mqtt, database, self.stopping) if options.mqtt.url else None
        self.dispatcher = Dispatcher(database, self.bridge.publish if self.bridge else None)

    def stations(self, only: str | None = None) -> list[Station]:
        return overview(self.database, self.options.silent_minutes, only)
