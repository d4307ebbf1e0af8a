"""Run by kserve's own Python: asks a server for the rows on standard input, and prints what came back."""

import asyncio
import json
import sys

import numpy as np
from kserve import InferenceRESTClient, InferInput, InferRequest, RESTConfig


async def main(url, model):
    rows = np.array(json.load(sys.stdin))
    async with InferenceRESTClient(RESTConfig(protocol="v2")) as client:
        found = {
            "health": [
                await client.is_server_live(url),
                await client.is_server_ready(url),
                await client.is_model_ready(url, model),
            ]
        }
        for form, is_binary in (("binary", True), ("json", False)):
            tensor = InferInput("input-0", list(rows.shape), "FP64")
            tensor.set_data_from_numpy(rows, binary_data=is_binary)
            reply = await client.infer(url, InferRequest(model, [tensor]), model_name=model)
            found[form] = reply.outputs[0].as_numpy().tolist()
    print(json.dumps(found))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
