"""Every setting, each of which is also a WEALD_* environment variable."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from platformdirs import user_data_path
from pydantic import Field, SecretStr, ValidationInfo, field_validator, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from app.memory import usable_memory
from engine.errors import require_extra
from engine.limits import Limits

# Low enough that one table at the limits fits the budget, with room for others.
_MEMORY_PER_BODY_BYTE = 16
_MEMORY_PER_CELL = 400
_MEMORY_PER_REGISTRY_BYTE = 6
# Outside the budget: the libraries and kernels, and what allocators hold beyond what they were asked for.
_IDLE_BYTES, _SHARE_BUDGETED = 384 * 2**20, 0.9
# Strict, since a password that was taken for a host or a path would be quoted in errors.
_POSTGRES_URL = re.compile(
    r"postgres(ql)?(\+psycopg2?)?://([^:/@]*(:[^@]*)?@)?([\w.-]*|\[[\da-fA-F:]+\])(:\d{1,5})?(/[^@]*)?"
)
_SQLITE_URL = re.compile(r"sqlite:///[^:?][^?]*")
_S3_URL = re.compile(r"s3://[\w.-]+(/[^?@]*)?")


class Settings(BaseSettings, Limits):
    model_config = SettingsConfigDict(env_prefix="WEALD_", env_ignore_empty=True, hide_input_in_errors=True)

    host: str = Field(default="127.0.0.1", description="The address to listen on.")
    port: int = Field(default=8000, ge=0, le=65_535, description="The port to listen on.")
    data_dir: Path = Field(default=user_data_path("weald"), description="Where models are kept.")
    database_url: SecretStr | None = Field(default=None, description="The catalogue, if not in `data_dir`.")
    storage_url: str | None = Field(default=None, description="The model files, if not in `data_dir`.")
    workers: int = Field(default=1, ge=1, description="Server processes.")
    root_path: str = Field(
        default="", pattern=r"^(/[\w~-][\w.~-]*)*$", description="The prefix under which a proxy serves it."
    )
    api_key: SecretStr | None = Field(default=None, description="The bearer token that clients must send.")
    threads: int | None = Field(default=None, ge=1, description="Threads for one job. By default all cores.")
    max_running_jobs: int = Field(default=2, ge=1, description="Jobs that a worker runs at once.")
    max_queued_jobs: int = Field(default=16, ge=0, description="Jobs that may wait in a worker.")
    max_registry_bytes: int = Field(default=4 * 2**30, ge=0, description="Models in a worker's memory.")
    max_memory_bytes: int = Field(
        default=2**62, ge=1, description="What a worker's requests and models hold."
    )
    max_wait_seconds: float = Field(default=10, ge=0, description="How long a request waits for memory.")
    client_timeout_seconds: float = Field(
        default=30, gt=0, description="How long a body or an answer may stall."
    )
    # Longer than load balancers keep a connection: they answer 502 if the service closes it first.
    keep_alive_seconds: int = Field(default=620, ge=1, description="How long an idle connection stays open.")
    cors_origins: Annotated[list[str], NoDecode] = Field(
        default=[], description="Sites whose pages may call."
    )
    max_votes: int = Field(default=1_000_000, ge=1, description="Values in one request to /vote.")
    drain_seconds: int = Field(default=20, ge=0, description="How long requests may go on after SIGTERM.")
    dask_scheduler: str | None = Field(default=None, description="A Dask scheduler to grow trees on.")
    log_level: Literal["debug", "info", "warning", "error"] = Field(
        default="info", description="Requests are logged at `info`."
    )

    @field_validator("port", mode="before")
    @classmethod
    def _ignore_service_link(cls, given: Any) -> Any:
        """Kubernetes sets WEALD_PORT=tcp://... in every pod beside a Service named weald."""
        return cls.model_fields["port"].default if str(given).startswith("tcp://") else given

    @field_validator("root_path", mode="before")
    @classmethod
    def _trim_slashes(cls, given: str) -> str:
        return f"/{given.strip('/')}".rstrip("/")

    @field_validator("database_url")
    @classmethod
    def _check_database(cls, given: SecretStr | None) -> SecretStr | None:
        url = given.get_secret_value() if given else ""
        if _POSTGRES_URL.fullmatch(url):
            require_extra("postgres", "psycopg")
        elif url and not _SQLITE_URL.fullmatch(url):
            raise ValueError(
                "write postgresql://user:password@host:port/database, with %40 for an @ in the password, "
                "or sqlite:///file"
            )
        return given

    @field_validator("storage_url")
    @classmethod
    def _check_storage(cls, given: str | None) -> str | None:
        if given and _S3_URL.fullmatch(given):
            require_extra("s3", "obstore")
        elif given and not given.startswith("file:///"):
            raise ValueError(
                "write file:///folder, or s3://bucket/prefix with credentials in AWS_* variables"
            )
        return given

    @field_validator("dask_scheduler")
    @classmethod
    def _require_dask(cls, given: str | None) -> str | None:
        if given:
            require_extra("cluster", "distributed")
        return given

    @field_validator("cors_origins", mode="before")
    @classmethod
    def _split_origins(cls, given: Any, known: ValidationInfo) -> Any:
        origins = given.replace(",", " ").split() if isinstance(given, str) else given
        if "*" in origins and known.data.get("api_key") is None:
            raise ValueError("'*' would let any site use the service, so it needs WEALD_API_KEY")
        return [origin.removesuffix("/") for origin in origins]

    @model_validator(mode="after")
    def _fit_defaults_to_memory(self) -> Self:
        """Lower the limits that nobody set, so that a small machine refuses a job rather than dies of it."""
        memory = usable_memory() // self.workers
        affordable = {
            "max_memory_bytes": max(memory // 4, int((memory - _IDLE_BYTES) * _SHARE_BUDGETED)),
            "max_training_bytes": memory // (self.max_running_jobs + 1),
            "max_registry_bytes": memory // _MEMORY_PER_REGISTRY_BYTE,
            "max_body_bytes": memory // _MEMORY_PER_BODY_BYTE,
            "max_cells": memory // _MEMORY_PER_CELL,
            "max_answer_cells": memory // _MEMORY_PER_CELL,
        }
        for name in affordable.keys() - self.model_fields_set:
            setattr(self, name, min(getattr(self, name), affordable[name]))
        return self
