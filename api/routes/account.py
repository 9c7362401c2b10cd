"""The caller's account, and the browser's session."""

from fastapi import APIRouter, Request, Response

from api.access import COOKIE, sent_key
from api.context import Owner, Service
from api.documents import Account
from jobs import accounts

router = APIRouter(prefix="/v1", tags=["account"])


@router.get("/account")
def get_account(backend: Service, owner: Owner) -> Account:
    """Who you are here, what you have stored, and the secret that verifies your webhooks."""
    account = accounts.get(backend.engine, owner)
    return Account(
        name=account.name,
        keys_required=account.key_digest is not None,
        webhook_secret=account.webhook_secret,
        stored_bytes=account.stored_bytes,
        **backend.settings.model_dump(include={"max_stored_bytes", "max_queued_jobs", "max_bytes"}),
    )


@router.post("/account/webhook-secret")
def rotate_webhook_secret(backend: Service, owner: Owner) -> Account:
    """Replace the secret. For 24 hours, webhooks carry the old one's signature beside the new one's."""
    accounts.rotate_webhook_secret(backend.engine, owner)
    return get_account(backend, owner)


@router.post("/session", status_code=204)
def start_session(request: Request, response: Response, backend: Service, owner: Owner) -> None:
    """Trade the key in `Authorization` for a cookie, since `<audio>` and links send no header."""
    # Only a key buys a session: one that could renew itself would never end.
    if accounts.owner_of_key(backend.engine, sent_key(request)):
        https = request.url.scheme == "https" or request.headers.get("origin", "").startswith("https:")
        token = accounts.start_session(backend.engine, owner)
        response.set_cookie(COOKIE, token, accounts.SESSION_SECONDS, secure=https, httponly=True, samesite="strict")


@router.delete("/session", status_code=204)
def end_session(request: Request, response: Response, backend: Service, owner: Owner) -> None:
    accounts.end_session(backend.engine, request.cookies.get(COOKIE, ""))
    response.delete_cookie(COOKIE, httponly=True, samesite="strict")
