import pytest

from judged.errors import InputError
from judged.packages import load
from tests.packages.making import write


@pytest.fixture
def work(tmp_path):
    return write(tmp_path / "work", {})


@pytest.fixture
def loaded(tmp_path, work):
    return lambda files, **options: load(write(tmp_path / "sum", files), work, **options)


@pytest.fixture
def refusal(loaded):
    def refusal(files, **options):
        with pytest.raises(InputError) as caught:
            loaded(files, **options)
        assert "\n" not in str(caught.value)
        return str(caught.value)

    return refusal
