"""Known voices, with the real voice model."""

import pytest
from sqlalchemy import update

from dsp.arrays import angle_between
from jobs import accounts, tables
from tests.scenes import SAMPLES, TRUTH
from tests.support.deployments import Embedded

FIRST, SECOND, THIRD = TRUTH["b-format"]["talkers"]


@pytest.fixture(scope="module")
def service(tmp_path_factory, voice_model_file):
    with Embedded(
        tmp_path_factory.mktemp("people"), keyed=True, voice_model=voice_model_file, warm_up=False
    ) as started:
        yield started


@pytest.fixture(autouse=True)
def own_key(service, request):
    service.use_key(accounts.create_key(service.backend.engine, request.node.name[:60]))


def add(service, talker, file_name="sample.flac", **fields):
    sample = file_name, (SAMPLES / talker["reference"]).read_bytes()
    return service.http.post("/v1/people", files={"file": sample}, data=fields)


def separated(service):
    return service.succeeded(service.submit(SAMPLES / "b-format.flac"))


def talker_of(job, truth):
    return min(job["result"]["talkers"], key=lambda talker: angle_between(talker["azimuth_deg"], truth["azimuth_deg"]))


def names(job):
    return [talker_of(job, truth)["name"] for truth in TRUTH["b-format"]["talkers"]]


@pytest.mark.slow
def test_later_jobs_of_the_same_key_name_the_people_it_keeps(service):
    cori = add(service, FIRST, "Cori.flac").json()
    first = separated(service)
    assert names(first) == ["Cori", None, None]
    assert 0 < talker_of(first, FIRST)["name_confidence"] <= 1

    clicked = {"job_id": first["id"], "talker": talker_of(first, SECOND)["id"]}
    assert service.http.post("/v1/people", json=clicked).json()["code"] == "invalid_option"
    service.http.post("/v1/people", json=clicked | {"name": "John"}).raise_for_status()
    service.http.patch(f"/v1/people/{cori['id']}", json={"name": "Corinna"}).raise_for_status()
    assert names(separated(service)) == ["Corinna", "John", None]

    renamed = service.http.patch(f"/v1/jobs/{first['id']}", json={"talkers": {talker_of(first, FIRST)["id"]: "C"}})
    assert talker_of(renamed.json(), FIRST)["name_confidence"] is None

    service.use_key(accounts.create_key(service.backend.engine, "stranger"))
    assert service.http.get("/v1/people").json() == {"people": []}
    for method in ("GET", "PATCH", "DELETE"):
        assert service.http.request(method, f"/v1/people/{cori['id']}", json={"name": "Mine"}).status_code == 404
    assert service.http.post("/v1/people", json=clicked | {"name": "John"}).status_code == 404
    assert names(separated(service)) == [None] * 3


@pytest.mark.slow
def test_a_voiceprint_of_another_model_names_nobody(service):
    person = add(service, FIRST, name="Cori").json()
    with service.backend.engine.begin() as connection:
        connection.execute(update(tables.people).filter_by(id=person["id"]).values(model="sha256:another"))
    assert (person["usable"], service.http.get(f"/v1/people/{person['id']}").json()["usable"]) == (True, False)
    job = separated(service)
    assert names(job) == [None] * 3
    assert "other_voice_model" in [warning["code"] for warning in job["result"]["warnings"]]


def test_adding_a_voice_that_is_kept_already_names_the_other_person(service):
    assert [add(service, *one).json()["warnings"] for one in [(FIRST, "Cori.flac"), (SECOND, "John.flac")]] == [[], []]
    (warning,) = add(service, SECOND, name="Jack").json()["warnings"]
    assert warning["code"] == "same_voice"
    assert "as 'Jack', 'John' sound" in warning["message"]
    other = add(service, THIRD)
    assert other.json()["warnings"] == []
    service.http.delete(other.headers["location"]).raise_for_status()


def test_a_deleted_person_leaves_no_byte(service):
    created = add(service, THIRD, name="Qwyjibo")
    assert (created.status_code, created.json().keys()) == (
        201,
        {"id", "name", "created_at", "model", "usable", "warnings"},
    )
    voiceprint = (service.files / "people" / created.json()["id"] / "voiceprint").read_bytes()
    assert service.http.delete(created.headers["location"]).status_code == 204
    for path in filter(lambda path: path.is_file(), service.folder.rglob("*")):
        assert not any(trace in path.read_bytes() for trace in (b"Qwyjibo", voiceprint[:32])), path


def test_a_refusal_names_the_cause_and_keeps_nothing(service, idle_server):
    add(service, FIRST, name="Cori").raise_for_status()
    john, stored = add(service, SECOND, name="john").json(), service.stored()
    for response, code in [
        (add(service, SECOND, name=" Cori "), "name_taken"),
        (service.http.patch(f"/v1/people/{john['id']}", json={"name": "Cori"}), "name_taken"),
        (service.http.patch(f"/v1/people/{john['id']}", json={"name": " "}), "invalid_request"),
        (service.http.post("/v1/people", json={"name": "Nobody"}), "invalid_option"),
        (add(service, {"reference": "b-format.flac"}, name="All"), "several_voices"),
        (add(idle_server, FIRST), "no_voice_model"),
    ]:
        assert response.json()["code"] == code
    assert "minutes.txt" in service.http.post("/v1/people", files={"file": ("minutes.txt", b"minutes" * 99)}).text
    assert [person["name"] for person in service.http.get("/v1/people").json()["people"]] == ["Cori", "john"]
    assert service.stored() == stored
    assert [one.http.get("/v1/features").json()["people"]["available"] for one in (service, idle_server)] == [
        True,
        False,
    ]
