"""With `-s` it prints the figures of docs/storage.md."""

from crashes import crashes


def test_500_kills_lose_nothing(tmp_path):
    print(result := crashes(tmp_path, "kills", times=500))
    assert (result["wrongs"], result["runs"], result["promises"] > 500) == ([], 500, True)


def test_a_failure_at_each_write_sync_and_rename_loses_nothing(tmp_path):
    print(result := crashes(tmp_path, "failures"))
    assert (result["wrongs"], min(result["calls"].values()) > 100) == ([], True)


def test_the_checks_find_each_flaw_that_is_put_into_the_store(tmp_path):
    trials = {
        "photos are not synced": {"starts": ["new"], "share": 0},
        "a failed commit is taken for undone": {"starts": ["new"], "ways": ["EIO then death"]},
        "nothing is tidied": {"starts": ["new"], "ways": ["death"]},
        "nothing is salvaged": {"starts": ["spoiled page"], "share": 0},
        "drops are not told": {"starts": ["full"], "share": 0},
    }
    found = crashes(tmp_path, "flawed", trials=trials)
    expected = ["unsynced", "no photo", "stray", "lost", "misreported"]
    assert all(kind in found[flaw] for flaw, kind in zip(trials, expected, strict=True)), found
