"""A forest as an ONNX file that gives the same answers."""

from engine.errors import ConversionError, require_extra
from engine.models.forest import Forest
from engine.models.model import Model


def dump_onnx(model: Model) -> bytes:
    if not isinstance(model, Forest):
        raise ConversionError(f"ONNX has no operator for {model.summary.algorithm}. Only trees are exported.")
    require_extra("onnx", "onnx", "Writing ONNX")
    from engine.formats.onnx.export import export

    return export(model)
