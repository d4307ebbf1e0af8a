"""What POST /train adds to the engine's time: reading the table, and storing the model."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

import engine
from benchmarks import datasets
from benchmarks.measuring import command_line, figure, markdown, timed
from benchmarks.serving.contenders import as_parquet, frame_of
from engine.limits import Limits
from tests.processes import Server, weald


def _seconds_over_http(server: Server, fields: dict[str, object], body: bytes) -> str:
    if len(body) > Limits().max_body_bytes:
        return "past `max_body_bytes`"
    seconds, reply = timed(partial(server.http.post, "/train", params=fields, content=body))
    server.http.delete(reply.raise_for_status().headers["location"]).raise_for_status()
    return figure(seconds)


def _row(server: Server, name: str, folder: Path) -> list[str]:
    split = datasets.load(name, folder)
    features, labels = split.train_features, split.train_labels
    options = {"task": split.task, "categorical": split.categorical_names}
    frame = frame_of(features).with_columns(y=labels)
    writers = [
        lambda: msgspec.json.encode({"columns": frame.columns, "rows": frame.rows()}),
        lambda: frame.write_csv().encode(),
        partial(as_parquet, features, labels),
    ]
    over_http = [_seconds_over_http(server, options | {"target": "y"}, write()) for write in writers]
    return [name, figure(timed(partial(engine.train, features, labels, **options))[0]), *over_http]


if __name__ == "__main__":
    parser = command_line(__doc__)
    parser.add_argument("sets", nargs="*", default=list(datasets.SETS))
    arguments = parser.parse_args()
    engine.warm_up()
    with TemporaryDirectory() as scratch, weald(Path(scratch)) as running:
        rows = [_row(running, name, arguments.data_dir) for name in arguments.sets]
    print(markdown(["Seconds to train", "`engine.train`", "JSON", "CSV", "Parquet"], rows))
