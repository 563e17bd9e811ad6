import re

from openapi_schema_validator import OAS30Validator
from openapi_spec_validator import validate

from fourtell.contract import REGISTRY, http_path
from harness.processes import SIGNAL_NAMES


def test_the_document_is_valid_and_holds_the_protos_limits(in_process):
    document = in_process.http.get("/openapi.json").json()
    validate(document)
    schemas = document["components"]["schemas"]
    assert schemas["fourtell.card.v1.ScoreRequest"]["required"] == ["amount"]
    assert schemas["fourtell.card.v1.ScoreBatchRequest"]["properties"]["items"]["maxItems"] == 1000
    text = schemas["fourtell.sarcasm.v1.ScoreRequest"]["properties"]["text"]
    assert text["maxLength"] == 20_000 and "windows" in text["description"]


def test_every_example_works_and_its_reply_fits_its_schema(in_process):
    document = in_process.http.get("/openapi.json").json()
    of_the_registry = {http_path(domain, method) for domain in SIGNAL_NAMES for method in REGISTRY.methods}
    for path, methods in document["paths"].items():
        if path in of_the_registry:
            continue
        reply = in_process.http.post(
            path, json=methods["post"]["requestBody"]["content"]["application/json"]["example"]
        )
        assert reply.status_code == 200, (path, reply.text)
        schema = methods["post"]["responses"]["200"]["content"]["application/json"]["schema"]
        OAS30Validator({"allOf": [schema], "components": document["components"]}).validate(reply.json())


def test_the_docs_page_needs_no_other_host(in_process):
    page = in_process.http.get("/docs", follow_redirects=True).text
    assets = re.findall(r'(?:src|href)="((?!data:)[^"]+)"', page)
    assert len(assets) == 2 and "//" not in "".join(assets)
    assert all(in_process.http.get(f"/{asset}").status_code == 200 for asset in assets)
