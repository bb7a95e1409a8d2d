"""Several of the fleet server's processes on one SQLite file."""

import subprocess
import sys
from contextlib import closing
from pathlib import Path

from running import eventually

from station.cloud.database import Database

ANOTHER_WORKER = """
import sys
from pathlib import Path
from station.cloud.database import Database
from station.cloud.enrolment import Enrolment

database = Database(Path(sys.argv[1]), None)
print(flush=True)
sys.stdin.read()
Enrolment(database).add("theirs")
"""


def waits_for_a_lock(pid):
    lines = map(str.split, Path("/proc/locks").read_text().splitlines())
    return any("->" in words and str(pid) in words for words in lines)


def test_no_other_process_writes_between_a_commit_and_its_checkpoint(tmp_path):
    """SQLite itself lets it, and before 3.51.3 that can damage the file."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        closing(Database(tmp_path, None).migrate()) as database,
        subprocess.Popen([sys.executable, "-c", ANOTHER_WORKER, tmp_path], **pipes) as other,
    ):
        other.stdout.readline()
        with database.writing() as db:
            db.connection.commit()  # SQLite's own lock is free now, as it is during a checkpoint.
            other.stdin.close()
            eventually(lambda: other.poll() is not None or waits_for_a_lock(other.pid))
            assert other.poll() is None
        assert other.wait(60) == 0
