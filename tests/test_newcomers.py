from station.insight.newcomers import newcomers
from station.vision.detection import Detection


def moth(x, label="armyworm"):
    return Detection(label, 0.9, (x, 0, x + 100, 100))


def test_a_moth_that_lies_still_is_not_new_even_under_another_name():
    assert newcomers([moth(5, "cutworm"), moth(500)], [moth(0), moth(900)]) == [moth(500)]


def test_one_old_moth_accounts_for_only_one_new_box():
    assert newcomers([moth(20), moth(2)], [moth(0)]) == [moth(20)]
