import pytest

from tests.dsl.programs import disagreement


@pytest.mark.parametrize("seed", [*range(59), 661])
def test_python_and_the_device_agree_on_a_random_program(device, tmp_path, seed):
    assert disagreement(device, tmp_path, seed) is None
