"""Where a catalogue and its files are, and how each is opened."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit
from urllib.request import url2pathname

from sqlalchemy import URL, make_url

from app.settings import Settings
from app.store.artifacts import ModelFiles
from app.store.files.folder import Folder
from app.store.sql.database import Database
from app.store.sql.postgres import Postgres
from app.store.sql.sqlite import Sqlite


@dataclass(frozen=True)
class Location:
    data_dir: Path
    database: Path | URL = field(repr=False)  # SQLite's file, or a PostgreSQL server
    storage: Path | str  # a folder, or an S3 address

    @classmethod
    def of_folder(cls, path: Path) -> Self:
        return cls(path, path / "catalogue.sqlite", path / "models")

    @classmethod
    def of_settings(cls, settings: Settings) -> Self:
        usual = cls.of_folder(settings.data_dir)
        database, storage = usual.database, usual.storage
        if settings.database_url:
            url = make_url(settings.database_url.get_secret_value())
            database = Path(url.database or "") if url.drivername == "sqlite" else url
        if address := settings.storage_url:
            storage = Path(url2pathname(urlsplit(address).path)) if address.startswith("file:") else address
        return cls(settings.data_dir, database, storage)

    def make_folders(self) -> None:
        self.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        for folder in self.storage, self.database.parent if isinstance(self.database, Path) else None:
            if isinstance(folder, Path):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    def open_database(self, most_seconds: float = 5) -> Database:
        database = self.database
        return Sqlite(database) if isinstance(database, Path) else Postgres(database, most_seconds)

    def open_files(self) -> ModelFiles:
        if isinstance(self.storage, Path):
            return ModelFiles(Folder(self.storage), self.data_dir)
        from app.store.files.bucket import Bucket  # needs the `s3` extra

        return ModelFiles(Bucket(self.storage), self.data_dir)
