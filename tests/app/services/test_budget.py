"""The rules by which claims share the budget."""

import asyncio

import pytest

from app.errors import UnavailableError
from app.services.budget import Budget, Claim
from app.settings import Settings
from app.store.cache import ModelCache
from engine.errors import LimitError

MB = 2**20


class Weighing:
    """All that the cache needs of a model."""

    def __init__(self, nbytes):
        self.nbytes = nbytes


@pytest.fixture
def cache():
    return ModelCache(1_000 * MB, lambda _: None)


@pytest.fixture
def budget(cache):
    """1,500 MB, and 100 more for small claims."""
    return Budget(Settings(max_memory_bytes=1_600 * MB, max_wait_seconds=600), cache)


def holding(budget, megabytes, **options):
    claim = Claim(budget, **options)
    assert claim.try_hold("body", megabytes * MB)
    return claim


async def waiting(claim, megabytes):
    task = asyncio.create_task(claim.hold("table", megabytes * MB))
    await asyncio.sleep(0)
    return task


def test_what_can_never_fit_is_refused_by_the_limits_name(budget):
    with pytest.raises(LimitError, match="max_memory_bytes"):
        holding(budget, 1_000).try_hold("table", 501 * MB)


def test_a_waiter_is_passed_by_small_claims_only_and_goes_on_when_there_is_room(budget):
    async def scene():
        first = holding(budget, 1_400)
        second = await waiting(Claim(budget), 1_000)
        assert not Claim(budget).try_hold("table", 50 * MB)
        assert Claim(budget).try_hold("table", MB)
        assert not second.done()
        first.release()
        await second

    asyncio.run(scene())
    assert budget.claimed == 1_001 * MB


def test_small_claims_fit_when_large_ones_have_taken_all_they_can(budget):
    holding(budget, 1_500)

    assert Claim(budget).try_hold("table", 20 * MB)


def test_a_request_gives_up_waiting_and_a_job_does_not(cache):
    budget = Budget(Settings(max_memory_bytes=1_600 * MB, max_wait_seconds=0), cache)

    async def scene():
        first = holding(budget, 1_000)
        job = await waiting(Claim(budget, is_patient=True), 1_000)
        with pytest.raises(UnavailableError):
            await Claim(budget).hold("table", 1_000 * MB)
        assert Claim(budget).try_hold("table", 100 * MB)  # nor does the job hold others up for long
        first.release()
        await job

    asyncio.run(scene())


def test_of_waiters_that_hold_each_other_up_the_youngest_gives_way(budget):
    async def scene():
        older, younger = holding(budget, 500), holding(budget, 500)
        first, second = await waiting(older, 600), await waiting(younger, 600)
        with pytest.raises(UnavailableError):
            await second
        younger.release()
        await first

    asyncio.run(scene())


def test_idle_models_make_room_and_one_in_use_still_counts(budget, cache):
    in_use = Weighing(300 * MB)
    cache.put("in use", in_use)
    cache.put("idle", Weighing(600 * MB))

    asyncio.run(Claim(budget).hold("table", 1_200 * MB))
    assert (cache.get("idle"), cache.get("in use"), cache.nbytes) == (None, in_use, 300 * MB)
    assert not Claim(budget).try_hold("table", 50 * MB)
