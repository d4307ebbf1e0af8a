"""Uses the package `generated`, which openapi-python-client has made, as its users would."""

import sys
from io import BytesIO
from pathlib import Path

from generated import Client, models
from generated.api.models import download_model_models_model_file_get as download
from generated.api.models import upload_model_models_post as upload
from generated.api.predict import predict_predict_post as predict
from generated.api.predict import vote_vote_post as vote
from generated.api.train import train_train_post as train
from generated.api.understand import draw_tree_models_model_trees_index_format_get as draw_tree
from generated.api.understand import get_tree_models_model_trees_index_get as get_tree
from generated.types import File

client, table = Client(sys.argv[1]), Path(sys.argv[2]).read_bytes()
rows = [[1, "a"], [2, "a"], [3, "b"], [4, "b"]]
Training, Asking = models.TrainTrainPostJsonTrainFields, models.PredictPredictPostJsonPredictFields

card = train.sync(
    client=client, body=Training(rows=rows, columns=["x", "y"], target="y", name="made", bootstrap=False)
)
assert card.classes == ["a", "b"], card
assert train.sync(client=client, body=File(BytesIO(table)), target="species", n_trees=5).n_rows == 344
form = models.TrainTrainPostFilesBody(file=File(BytesIO(table), "penguins.csv"), target="sex")
assert train.sync(client=client, body=form).target == "sex"

assert predict.sync(client=client, body=Asking(rows=[[1], [4]], model="made")).predictions == ["a", "b"]
row = models.PredictPredictPostJsonPredictFieldsRowsItemType0.from_dict({"x": 4, "id": "007"})
answer = predict.sync(client=client, body=Asking(rows=[row], model="made", keep=["id"], explain=True))
assert (answer.kept[0]["id"], list(answer.explanations[0].contributions.additional_keys)) == ("007", ["x"])
assert predict.sync(client=client, body=Asking(rows=[[1]], model="absent")).status == 404
assert vote.sync(client=client, body=models.VoteVotePostBallots([["a", "b", "b"]])).predictions == ["b"]

formats = models.DrawTreeModelsModelTreesIndexFormatGetFormat
assert "x <= " in draw_tree.sync("made", 0, formats.TEXT, client=client)
assert "<svg" in draw_tree.sync("made", 0, formats.SVG, client=client)
assert get_tree.sync("made", 0, client=client).nodes[0].column == "x"
print(upload.sync(client=client, body=download.sync("made", client=client), name="again").id)
