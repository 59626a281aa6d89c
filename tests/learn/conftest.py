import pytest
import sklearn.ensemble  # noqa: F401 (a limit reaches only the libraries that are loaded)
from threadpoolctl import threadpool_limits


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    """As in `fit_model`. On a busy machine, OpenMP's threads spin a hundred times as long as they work."""
    with threadpool_limits(1):
        yield
