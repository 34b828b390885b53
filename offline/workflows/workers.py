"""Where jobs run: in this process, in local processes, or on a Dask cluster. The results are the same."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, as_completed
from contextlib import AbstractContextManager, contextmanager, nullcontext
from importlib.metadata import version

import loky

from offline.core.errors import UserError, import_extra
from offline.market.basket import Markets
from offline.model.folder import Model
from offline.tester.replay import core_count
from offline.workflows.jobs import Done, Job, batches, run

Workers = Callable[[Sequence[Job]], Iterator[tuple[Job, Done]]]
"""Runs jobs, and gives each as it finishes."""

ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "MKL", "OPENBLAS", "NUMBA")}
IDLE_SECONDS = 60  # then a worker ends, even if its parent was killed
CONNECT_SECONDS = 10
FIRST_WORKER_SECONDS = 60


def workers_for(
    market: Markets, start: Model | None, processes: int | None, scheduler: str | None
) -> AbstractContextManager[Workers]:
    market = market.slice(0)  # without its cached arrays, which need not travel
    if scheduler:
        return _cluster(market, start, scheduler)
    processes = processes or min(core_count(), loky.cpu_count())
    if processes == 1:
        return nullcontext(
            lambda jobs: (done for batch in batches(jobs) for done in run(market, start, batch))
        )
    return nullcontext(lambda jobs: _in_processes(market, start, batches(jobs), processes))


def _run_whole(market: Markets, start: Model | None, batch: Sequence[Job]) -> list[tuple[Job, Done]]:
    return list(run(market, start, batch))


def _in_processes(
    market: Markets, start: Model | None, work: Sequence[Sequence[Job]], processes: int
) -> Iterator[tuple[Job, Done]]:
    # Unlike multiprocessing, loky does not run the user's script again in each worker.
    pool = loky.ProcessPoolExecutor(min(processes, len(work)), timeout=IDLE_SECONDS, env=ONE_THREAD)
    try:
        for future in as_completed([pool.submit(_run_whole, market, start, batch) for batch in work]):
            yield from future.result()
    except BrokenExecutor as error:
        raise UserError(
            "A worker process died, most likely for lack of memory. Run it again with fewer --workers."
        ) from error
    finally:
        pool.shutdown(kill_workers=True)


def _installed(market: Markets, expected: str) -> Markets:
    if (found := version("mt5-goexplore")) != expected:
        raise UserError(f"A worker has goexplore {found}, not {expected}. Install the same version on all.")
    return market


@contextmanager
def _cluster(market: Markets, start: Model | None, scheduler: str) -> Iterator[Workers]:
    distributed = import_extra("distributed", "dask")
    try:
        client = distributed.Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UserError(
            f"No Dask scheduler answers at {scheduler}. Start one with `dask scheduler`, or leave out --scheduler."
        ) from error

    def run_all(jobs: Sequence[Job]) -> Iterator[tuple[Job, Done]]:
        try:
            client.wait_for_workers(1, timeout=FIRST_WORKER_SECONDS)
        except TimeoutError as error:
            raise UserError(
                f"The scheduler has no workers. Start some with `dask worker {scheduler}`."
            ) from error
        # A task, unlike scattered data, is made again when the worker that held it is lost.
        shared = client.submit(_installed, market, version("mt5-goexplore"), pure=False)
        futures = [client.submit(_run_whole, shared, start, batch, pure=False) for batch in batches(jobs)]
        try:
            for future in distributed.as_completed(futures, loop=client.loop):
                yield from future.result()
        except (distributed.KilledWorker, CancelledError) as error:
            raise UserError(
                "The cluster lost its scheduler, or its workers keep dying. Mend it and run this again."
            ) from error

    with client:
        yield run_all
