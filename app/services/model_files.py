"""Models into memory and out of it, with the memory for each step claimed first."""

from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, suppress
from io import BytesIO
from typing import BinaryIO

import engine
from app.errors import NotFoundError
from app.services.budget import Claim
from app.services.service import Service
from app.services.threads import in_thread
from app.store.artifacts import saving
from app.store.registry import Stored
from app.store.versions import Version
from engine.errors import BodyTooLargeError

_COPIES_TO_UNWRAP = 3  # of a file that comes in a form, or gzipped


async def find(service: Service, reference: str) -> Version:
    """The database is asked only about what this worker has not heard of: another may have just added it."""
    catalogue = service.registry.catalogue
    return catalogue.peek(reference) or await in_thread(catalogue.resolve, reference)


async def load(service: Service, claim: Claim, reference: str) -> Stored:
    """The model, from memory if it is there."""
    registry = service.registry
    while (stored := registry.peek(reference)) is None:
        version = await find(service, reference)
        # If the version is deleted under us, the reference may by now stand for another.
        with suppress(NotFoundError):
            return Stored(version, await _with_memory_to_load(service, claim, version, registry.load))
    return stored


async def open_checked(service: Service, claim: Claim, version: Version) -> BinaryIO:
    """A damaged file must not pass for a backup, so one that this worker has not seen is checked, once."""
    registry = service.registry
    if not await in_thread(registry.is_checked, version):
        await _with_memory_to_load(service, claim, version, registry.check)
    return await in_thread(registry.open_file, version)


def largest_file(service: Service) -> int:
    """No larger one could be loaded, and `Service.train` keeps no model that could not."""
    return service.budget.room // _COPIES_TO_UNWRAP


async def spool_upload(service: Service, chunks: AsyncIterator[bytes]) -> BinaryIO:
    """An upload waits on the disk, and takes no memory until it has arrived."""
    spool = await in_thread(service.registry.files.new_spool)
    with saving(), ExitStack() as unless_whole:
        unless_whole.enter_context(spool)
        async for chunk in chunks:
            await in_thread(spool.write, chunk)
        await in_thread(spool.flush)
        unless_whole.pop_all()
    return spool


async def restore(
    service: Service,
    claim: Claim,
    name: str | None,
    spool: BinaryIO,
    unwrap: Callable[[bytes], bytes],
    size: int,
) -> Stored:
    """Add the model in `spool`, whose file takes at most `size` bytes once `unwrap` has taken it out."""

    def read() -> tuple[bytes, int]:
        spool.seek(0)
        with spool:  # closing it frees its room on the disk
            content = unwrap(spool.read())
        return content, engine.loading_bytes(BytesIO(content))

    def add() -> Stored:
        return service.registry.add(name, engine.load_model(content, service.settings), content)

    await claim.hold("model", _COPIES_TO_UNWRAP * size)
    content, needed = await service.turns.run(claim, read)
    if needed > claim.most("model"):
        raise BodyTooLargeError(
            f"Loading this model takes about {needed:,} bytes, past the limit max_memory_bytes."
        )
    await claim.hold("model", needed)
    return await service.turns.run(claim, add)


async def _with_memory_to_load[T](
    service: Service, claim: Claim, version: Version, work: Callable[[Version], T]
) -> T:
    needed = await in_thread(service.registry.loading_bytes, version)
    # A stored model is never refused for an estimate: at worst it has the whole budget to itself.
    await claim.hold("model", min(needed, claim.most("model")))
    try:
        return await service.turns.run(claim, work, version)
    finally:
        claim.try_hold("model", 0)  # from here on the cache counts it
