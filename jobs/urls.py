"""Inputs that are named by address. A URL's query and password are credentials, which no message may quote."""

import re
from datetime import timedelta
from urllib.parse import unquote

import httpx
from sqlalchemy import Connection, Engine, select, update

from jobs import grants
from jobs.addresses import is_plainly_private
from jobs.backend import Backend
from jobs.database import erase_log, now
from jobs.errors import Refusal
from jobs.inputs import InputFile, Role, display_name, inputs_of
from jobs.tables import jobs

KEPT_FOR_RERUNS = timedelta(days=1)
_FORGOTTEN = "forgotten"  # In the place of an address, so that its file still counts as yet to be fetched.
_LONGEST_URL = 8192
# What S3, Google, CloudFront and Azure add to sign a URL, and change each time they do.
_SIGNING = re.compile(r"x-amz-.*|x-goog-.*|awsaccesskeyid|expires|policy|signature|sig|s[et]|sk[et]", re.IGNORECASE)


def input_at(role: Role, address: str) -> InputFile:
    if len(address) > _LONGEST_URL:
        raise Refusal("url_refused", f"an address may have at most {_LONGEST_URL} characters")
    if address.startswith("s3://"):
        _, path = grants.bucket_and_key(address)
        if not path or address.endswith("/"):
            raise Refusal("url_refused", "this S3 address names a folder; name one file, or use unmingle submit")
        shown = address
    else:
        url = _parsed(address)
        path, shown = unquote(url.raw_path.partition(b"?")[0]), str(_without_credentials(url))
    return InputFile(role=role, name=display_name(path), size=0, url=shown, address=address)


def check(backend: Backend, owner: str, address: str) -> None:
    """Refuse what plainly may not be fetched. Names are looked up, and judged, at each request."""
    if address == _FORGOTTEN:
        raise Refusal("url_refused", "the URL's query and password are no longer kept; send it again as a new job")
    if address.startswith("s3://"):
        grants.require(backend, owner, address)
    elif is_plainly_private(_parsed(address).host) and not backend.settings.url_allow_private:
        raise private_address()


def forget_credentials(engine: Engine, *, ended_for: timedelta | None = None) -> None:
    """Of the jobs that ended before their files were fetched, or only of those that have been ended for so long."""
    ended = jobs.c.finished_at.is_not(None) if ended_for is None else jobs.c.finished_at < now() - ended_for
    with engine.connect() as connection:
        found = connection.execute(
            select(jobs.c.id, jobs.c.inputs, jobs.c.addresses).where(ended, jobs.c.addresses.is_not(None))
        ).all()
    for job in found:
        harmless = [_FORGOTTEN if _has_credentials(file) else file.address for file in inputs_of(job)]
        if harmless != job.addresses:
            with engine.begin() as connection:
                connection.execute(update(jobs).filter_by(id=job.id).values(addresses=harmless))
    if found:
        erase_log(engine)


def count_with_credentials(connection: Connection) -> int:
    found = connection.execute(select(jobs.c.inputs, jobs.c.addresses).where(jobs.c.addresses.is_not(None)))
    return sum(_has_credentials(file) for job in found for file in inputs_of(job))


def private_address() -> Refusal:
    return Refusal(
        "url_refused",
        "the URL leads to a private or loopback address; the operator can allow these with "
        "UNMINGLE_URL_ALLOW_PRIVATE=true",
    )


def unsigned(address: str) -> str:
    """The same for a URL that was only signed anew."""
    if address.startswith("s3://"):
        return address
    url = _parsed(address)
    kept = [(name, value) for name, value in url.params.multi_items() if not _SIGNING.fullmatch(name)]
    return f"{_without_credentials(url)} {kept}"


def _has_credentials(file: InputFile) -> bool:
    return file.address not in (None, file.url, _FORGOTTEN)


def _without_credentials(url: httpx.URL) -> httpx.URL:
    return url.copy_with(userinfo=b"", query=None, fragment=None)


def _parsed(address: str) -> httpx.URL:
    """By the library that will fetch it, so that what is checked is what is fetched."""
    try:
        url = httpx.URL(address)
        if url.scheme in ("https", "http") and url.host and 0 <= (url.port or 0) < 2**16:
            return url
    except (httpx.InvalidURL, ValueError):
        pass
    raise Refusal("url_refused", "an address looks like https://host/meeting.wav or s3://bucket/meeting.wav")
