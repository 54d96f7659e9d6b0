import os
import subprocess
import sys
import threading

import pytest
from threadpoolctl import threadpool_info

from cellshap import threads


def test_n_jobs_bounds_our_pool_and_the_libraries():
    with threads.limit(2):
        workers = set(threads.ordered_map(lambda _: threading.get_ident(), range(200)))
        assert {pool["num_threads"] for pool in threadpool_info()} == {1}
        assert set(threads.ordered_map(lambda _: threads.count(), range(4))) == {1}
    assert len(workers) <= 2


def test_a_lone_item_may_use_the_whole_pool():
    with threads.limit(3):
        assert list(threads.ordered_map(lambda _: threads.count(), [0])) == [3]
        assert list(threads.ordered_map(lambda _: threads.count(), [0, 1])) == [1, 1]


def test_results_keep_their_order_and_items_are_drawn_on_the_calling_thread():
    drawers = set()

    def items():
        for item in range(50):
            drawers.add(threading.get_ident())
            yield item

    with threads.limit(3):
        assert list(threads.ordered_map(str, items())) == list(map(str, range(50)))
    assert drawers == {threading.get_ident()}


def run(code, folder):
    environment = {k: v for k, v in os.environ.items() if not k.startswith("NUMBA_")}
    environment["XDG_CACHE_HOME"] = str(folder / "cache")
    command = [sys.executable, "-c", code]
    return subprocess.check_output(command, env=environment, cwd=folder, text=True)


@pytest.mark.skipif(sys.platform != "linux", reason="CPU affinity is set on Linux only")
def test_the_default_respects_cpu_affinity(tmp_path):
    code = "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])\n"
    assert (
        run(code + "from cellshap import threads; print(threads.count())", tmp_path)
        == "1\n"
    )


def test_compiling_is_announced_and_cached_though_the_package_cannot_be_written(
    tmp_path,
):
    (tmp_path / "__pycache__").touch()  # blocks the folder, even for root
    (tmp_path / "package.py").write_text(
        "from cellshap.threads import kernel\n@kernel\ndef double(x): return 2 * x"
    )
    code = (
        "import package; from cellshap import progress, threads\n"
        "with progress.report_to(print), threads.limit(1): print(package.double(2))"
    )
    assert run(code, tmp_path).startswith("Compiling")
    assert run(code, tmp_path) == "4\n"
