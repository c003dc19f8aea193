"""The columns of a result. Those of the reply follow from its JSON schema."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from unicap.model.contract.reply import CaptionReply
from unicap.service.bulk.datasets.job import Job

_SCALARS = {"string": pa.string(), "number": pa.float64(), "integer": pa.int64(), "boolean": pa.bool_()}


def result_schema(job: Job) -> pa.Schema:
    reply = CaptionReply.model_json_schema(mode="serialization")
    columns = [("key", pa.string()), *_arrow_type(reply, reply["$defs"])]
    columns += [("error", pa.string()), ("error_code", pa.string())]
    if job.embed:
        columns += [("vector", pa.list_(pa.float32()))]
    if job.score_column:
        columns += [
            ("score", pa.float64()),
            ("original_caption", pa.string()),
            ("original_score", pa.float64()),
        ]
    return pa.schema(columns)


def _arrow_type(schema: Mapping[str, Any], named: Mapping[str, Any]) -> pa.DataType:
    match schema:
        case {"$ref": reference}:
            return _arrow_type(named[reference.rpartition("/")[2]], named)
        case {"anyOf": [inner, {"type": "null"}]}:
            return _arrow_type(inner, named)
        case {"properties": properties}:
            return pa.struct((name, _arrow_type(inner, named)) for name, inner in properties.items())
        case {"items": inner} | {"prefixItems": [inner, *_]}:
            return pa.list_(_arrow_type(inner, named))
    return _SCALARS[schema["type"]]
