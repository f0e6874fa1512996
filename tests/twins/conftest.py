import pytest
from threadpoolctl import threadpool_limits


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    """Threads make small matrices many times slower when the machine is busy."""
    with threadpool_limits(1, user_api="blas"):
        yield
