"""The driver's threads keep their items in order, and hold only a few at a time."""

import itertools
import multiprocessing
import time

import pytest

from sparkid3.core.threads import THREADS, in_threads


def slow_square(number):
    time.sleep(number % 3 / 500)
    return number * number


def test_one_stage_can_feed_another_and_the_order_is_kept():
    squares = in_threads(slow_square, range(50))
    assert list(in_threads(slow_square, squares)) == [number**4 for number in range(50)]


def test_only_a_few_items_are_read_ahead():
    numbers = itertools.count()
    assert next(in_threads(slow_square, numbers)) == 0
    assert next(numbers) <= 2 * THREADS + 1


def test_an_error_reaches_the_caller_and_the_threads_stay_usable():
    with pytest.raises(ZeroDivisionError):
        list(in_threads(lambda number: 1 / number, range(-5, 50)))
    assert list(in_threads(abs, [-1, -2])) == [1, 2]


@pytest.mark.filterwarnings("ignore:This process.*is multi-threaded")
def test_a_forked_process_does_not_wait_for_its_parents_threads():
    def work():
        assert sum(in_threads(slow_square, range(20))) == 2470

    work()
    child = multiprocessing.get_context("fork").Process(target=work, daemon=True)
    child.start()
    child.join(20)
    assert child.exitcode == 0
