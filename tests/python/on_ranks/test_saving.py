"""A second service on a directory stands for a job that is started again."""

import pytest
from helpers import RANK, raises, wait_until

import skipring


@pytest.mark.parametrize("lazy", [False, True])
def test_a_checkpoint_and_a_best_entry_come_back(shared_folder, lazy):
    with skipring.Service(save_directory=shared_folder) as service:
        calls = skipring.Collectives(service)
        calls.load_checkpoint()
        if lazy:
            calls.lazy_checkpoint(lambda: {"step": 1})
        else:
            calls.checkpoint({"step": 1}, [RANK])
        skipring.Best(service, "best").offer(5 - RANK, ("found by", RANK))
        del calls
    with skipring.Service(save_directory=str(shared_folder)) as service:
        saved = skipring.Collectives(service).load_checkpoint()
        assert saved == (1, {"step": 1}, None if lazy else [RANK])
        assert skipring.Best(service, "best").current.witness.value == ("found by", 2)


def test_a_stopped_pool_resumes_with_its_total(shared_folder):
    def run(last, roots):
        with skipring.Service(save_directory=shared_folder) as service:
            stop = skipring.Stop(service, "stop")

            def work(number, pool):
                pool.add([number])
                if number == last:
                    stop.request()
                if number < 999:
                    pool.spawn(number + 1)

            total = skipring.WorkPool(service, "count", work, stop=stop).run(roots)
            jobs = service.all_gather(service.stats().jobs_run).result()
        return sorted(total), sum(count.value for count in jobs)

    assert run(399, [0]) == ([*range(400)], 400)
    with raises("mismatch"):
        run(None, [1])
    assert run(None, [0]) == ([*range(1000)], 600)


def test_saves_follow_the_interval(shared_folder):
    with skipring.Service(save_directory=shared_folder, save_interval=0.01) as service:
        skipring.Best(service, "best").offer(1)
        wait_until(lambda: service.stats().saves_made > 0)
    assert any(shared_folder.iterdir())
