import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.railwright.fabric.plugins.module_utils.core.errors import InputError
from tests.fuzz.readers import READERS


def refusal(read, path):
    """Any error but InputError would reach an operator as a traceback, and fails the test."""
    try:
        read(path)
    except InputError as error:
        return str(error)
    return None


@pytest.mark.parametrize("name", READERS)
def test_the_example_is_taken(tmp_path, name):
    read, example = READERS[name]
    (tmp_path / "input").write_bytes(example)
    assert read(tmp_path / "input")


@pytest.mark.parametrize("name", READERS)
@given(data=st.data())
def test_a_damaged_example_is_read_or_refused_with_a_reason(tmp_path, name, data):
    read, example = READERS[name]
    start = data.draw(st.integers(0, len(example)))
    end = start + data.draw(st.sampled_from([0, 1, 8, len(example)]))
    (tmp_path / "input").write_bytes(example[:start] + data.draw(st.binary(max_size=4)) + example[end:])
    assert refusal(read, tmp_path / "input") != ""
