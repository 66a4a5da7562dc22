import threading

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from benchside.processing.threads import even_slices, in_threads


def blas_threads():
    return min(library["num_threads"] for library in threadpool_info())


def test_items_are_worked_on_at_once_and_come_back_in_order():
    both = threading.Barrier(2, timeout=30)
    with threadpool_limits(2):
        assert in_threads(lambda n: both.wait() * 0 + n, [3, 1, 4, 2]) == [3, 1, 4, 2]
        assert blas_threads() == 2


def test_a_limit_on_blas_holds_for_all_work():
    with threadpool_limits(1):
        assert set(in_threads(lambda _: threading.get_ident(), range(9))) == {threading.get_ident()}


def test_work_that_shares_work_does_not_wait_for_itself():
    with threadpool_limits(2):
        assert in_threads(lambda n: sum(in_threads(abs, [n, -n])), range(4)) == [0, 2, 4, 6]


def test_an_error_reaches_the_caller_and_gives_the_threads_back():
    with threadpool_limits(2):
        with pytest.raises(ZeroDivisionError):
            in_threads(lambda n: 1 / n, [1, 0])
        assert blas_threads() == 2


def test_even_slices():
    assert even_slices(5, 12, 3) == [slice(5, 7), slice(7, 9), slice(9, 12)]
    assert even_slices(0, 3, 3) == [slice(0, 3)]
