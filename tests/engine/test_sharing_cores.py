import threading
from concurrent.futures import ThreadPoolExecutor

from engine import parallel
from engine.parallel import map_in_order


def test_helpers_stand_back_while_other_callers_fill_the_cores(monkeypatch):
    monkeypatch.setattr(parallel, "_count_cores", lambda: 2)
    started, finish = threading.Barrier(3), threading.Event()

    def occupy(_):
        started.wait()
        finish.wait()

    def busy_thread(_):
        sum(range(100_000))
        return threading.get_ident()

    with ThreadPoolExecutor(1) as pool:
        other = pool.submit(list, map_in_order(occupy, range(2), 2))
        started.wait()
        try:
            assert set(map_in_order(busy_thread, range(50), 2)) == {threading.get_ident()}
        finally:
            finish.set()
    assert other.result() == [None, None]
