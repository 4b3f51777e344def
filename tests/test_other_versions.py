"""Tests that pose as another version of recall prove nothing unless the patches take effect."""

import pytest
from support.other_versions import other_recall


@pytest.mark.parametrize(
    "patches",
    [
        {"recall.no_such_module.VERSION": "2"},
        {"recall.no_such_name": "2"},
        {"recall.version.__version__": "old"},
    ],
)
def test_a_patch_that_changes_nothing_fails_the_test(home, patches):
    with pytest.raises(AssertionError, match="cannot patch"), other_recall(home, patches):
        home.run("--version", status=None)


def test_a_patch_that_no_process_loads_fails_the_test(home):
    later = {"recall.version.__version__": "'9.9'"}
    with pytest.raises(AssertionError, match="no process"), other_recall(home, later):
        pass
    with other_recall(home, later):
        assert home.run("--version").stdout == "recall 9.9\n"
