"""A seeded sample of tests/long/test_every_crash.py."""

from crashes import crashes


def test_a_failure_at_any_write_sync_or_rename_loses_nothing(tmp_path):
    result = crashes(tmp_path, "failures", share=0.025)
    assert (result["wrongs"], result["runs"] > 100) == ([], True)


def test_a_kill_at_any_moment_loses_nothing(tmp_path):
    result = crashes(tmp_path, "kills", times=50)
    assert (result["wrongs"], result["promises"] > 0) == ([], True)
