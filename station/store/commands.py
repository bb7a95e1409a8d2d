"""Commands and their answers, kept so that a repeated id is known after a restart too."""

from station.core.commands import Answer

from .database import Database
from .outbox import Outbox, Turn


class CommandLog:
    def __init__(self, database: Database, outbox: Outbox) -> None:
        self._database, self._outbox = database, outbox

    def add(self, answer: Answer, time: str, source: str, command: str) -> None:
        with self._database.transaction() as db:
            row = (answer.id, time, source, command, answer.status, answer.model_dump_json())
            db.execute("INSERT OR IGNORE INTO commands VALUES (?, ?, ?, ?, ?, ?)", row)
            self._outbox.post(db, "cmd/result", answer.as_json(), Turn.ANSWER)

    def end(self, answer: Answer) -> None:
        """Only the first ending counts. One that names a capture is sent after that capture."""
        query = "UPDATE commands SET status = ?, answer = ? WHERE id = ? AND status = 'accepted'"
        with self._database.transaction() as db:
            if db.execute(query, (answer.status, answer.model_dump_json(), answer.id)).rowcount:
                turn = Turn.NEWS if answer.capture else Turn.ANSWER
                self._outbox.post(db, "cmd/result", answer.as_json(), turn)

    def answer(self, command_id: str) -> Answer | None:
        query = "SELECT answer FROM commands WHERE id = ?"
        found = self._database.parsed(Answer.model_validate_json, query, command_id)
        return next(iter(found), None)

    def open(self) -> list[str]:
        return self._database.column("SELECT id FROM commands WHERE status = 'accepted'")
