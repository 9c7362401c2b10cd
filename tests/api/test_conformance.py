"""Generated requests get no 5xx, and no answer that the OpenAPI schema does not describe."""

import os

import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from jobs import accounts

CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_headers_conformance,
    checks.response_schema_conformance,
]
EXAMPLES = int(os.environ.get("CONFORMANCE_EXAMPLES", 8))


@pytest.mark.parametrize("mode", list(GenerationMode))
def test_answers_fit_the_schema(keyed_server, tiny_recording, mode):
    key = {"Authorization": f"Bearer {accounts.create_key(keyed_server.backend.engine, f'generated-{mode.value}')}"}
    document = keyed_server.http.get("/openapi.json").json()
    schema = schemathesis.openapi.from_dict(document)
    job_id = keyed_server.submit(tiny_recording, method="shujau", headers=key)
    assert keyed_server.http.get(f"/v1/jobs/{job_id}?wait=120", headers=key).json()["status"] == "succeeded"

    for operation in (found.ok() for found in schema.get_all_operations()):
        if mode is GenerationMode.NEGATIVE and not ("{" in operation.path or operation.path == "/v1/jobs"):
            continue  # It takes nothing that could be wrong.

        @settings(max_examples=EXAMPLES, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
        @given(case=operation.as_strategy(generation_mode=mode), real=st.booleans())
        def answer_fits(case, real):
            if real and "id" in (case.path_parameters or {}) and case.method != "DELETE":
                case.path_parameters["id"] = job_id
            if real and "name" in (case.path_parameters or {}):
                case.path_parameters["name"] = "result.json"
            if isinstance(case.body, dict):  # A made-up address is nobody's to call.
                case.body = {name: value for name, value in case.body.items() if not str(name).endswith("url")}
            case.call_and_validate(base_url=keyed_server.url, headers=key, checks=CHECKS, timeout=120)

        answer_fits()
    for job in keyed_server.http.get("/v1/jobs?limit=500", headers=key).json()["jobs"]:
        keyed_server.http.delete(f"/v1/jobs/{job['id']}", headers=key)
