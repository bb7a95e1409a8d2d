"""Coverage-guided fuzzing of the frame and Modbus parsers. `make fuzz` runs it for ten minutes."""

import os
import subprocess

from renode import BUILD, modbus_reply

from station.mcu import framing, wire

SOUND = [wire.Hello(wire.PROTOCOL_HASH), wire.Order(0x1FD, 85, 1), wire.Rtc(1_800_000_000)]


def test_no_input_crashes_the_firmware_and_only_a_sound_frame_switches_anything(tmp_path):
    (tmp_path / "frames").write_bytes(b"".join(framing.encode(1, message) for message in SOUND))
    (tmp_path / "modbus").write_bytes(b"\0" + modbus_reply({500: 31, 504: 650, 509: 1009}))
    seconds = os.environ.get("FUZZ_SECONDS")
    limit = f"-max_total_time={seconds}" if seconds else "-runs=20000"
    # Shorter than a lease, at a byte a millisecond: so no pin changes by itself.
    command = [BUILD / "fuzzer", "-seed=1", "-max_len=2000", limit, tmp_path]
    result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert result.returncode == 0, result.stderr[-3000:]
    print(*result.stderr.splitlines()[-2:], sep="\n")
