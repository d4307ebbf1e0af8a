"""Moves an alias, unless its clients would then get answers to another question."""

import json
from typing import NamedTuple

import engine
from app.errors import ConflictError, DamagedModelError, NotFoundError
from app.services import model_files
from app.services.budget import Claim
from app.services.service import Service
from app.services.threads import in_thread
from app.store.versions import Version
from engine.results import Summary


class Changes(NamedTuple):
    """What the alias's clients will notice."""

    new_columns: list[str]
    warnings: list[str]


async def promote(service: Service, claim: Claim, name: str, alias: str, number: int, force: bool) -> Changes:
    new = (await model_files.load(service, claim, f"{name}@{number}")).model.summary
    try:
        changes = _changes((await model_files.load(service, claim, f"{name}@{alias}")).model.summary, new)
    except NotFoundError:
        changes = Changes([], [])
    except DamagedModelError:  # which is a good reason to move the alias
        changes = Changes([], ["The alias's last version is damaged, so the columns were not compared."])

    def require_same_question(present: Version, version: Version) -> None:
        if not force and _question(present) != _question(version):
            raise ConflictError(
                f"{name}@{alias} is {present.id}, {_describe(present)}, and {version.id} is "
                + " ".join([f"{_describe(version)}.", *changes.warnings])
                + ' Send "force": true to move the alias all the same.'
            )

    await in_thread(service.registry.catalogue.set_alias, name, alias, number, require_same_question)
    return changes


def _question(version: Version) -> tuple[str, str | None]:
    outline = json.loads(version.outline)
    return outline["task"], outline["target"]


def _describe(version: Version) -> str:
    task, target = _question(version)
    return f"a {task} of " + ("unnamed labels" if target is None else f"{target!r:.80}")


def _changes(old: Summary, new: Summary) -> Changes:
    types = {column.name: column.type for column in old.columns}
    added = [column.name for column in new.columns if column.name not in types]
    retyped = [column.name for column in new.columns if types.get(column.name, column.type) != column.type]
    warnings = []
    if added:
        warnings.append(f"Clients must now also send {engine.some(added)}.")
    if retyped:
        warnings.append(f"The type has changed for {engine.some(retyped)}.")
    if old.classes and new.classes and old.classes != new.classes:
        warnings.append(f"The classes have changed, to {engine.some(new.classes)}.")
    return Changes(added, warnings)
