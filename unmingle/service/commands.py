"""What each service command does. The parts are imported late, since each process needs only one."""

import logging
import resource
import socket
import sys
from argparse import Namespace
from contextlib import suppress

from sqlalchemy.exc import DatabaseError

from dsp.errors import InputError
from dsp.models import ModelError, check_chosen_voice_model, keep_fetching_voice_model
from jobs import accounts, grants, logs, presence, schema
from jobs.backend import Backend
from jobs.database import keep_room, sqlite_file
from jobs.errors import Fault, Refusal
from jobs.settings import Settings
from unmingle.service import backups, listening, supervisor

log = logging.getLogger(__name__)


def run(args: Namespace) -> int:
    if args.supervised:
        supervisor.stop_with_supervisor()
    settings = Settings.load()
    logs.configure(settings, args.work)
    try:
        return _COMMANDS[args.work](_backend_for(args.work, settings), args) or 0
    except (Refusal, Fault, ModelError) as error:
        print(f"unmingle: {error}", file=sys.stderr)
        return 1 if isinstance(error, Fault) or error.code == "unavailable" else 2
    except DatabaseError as error:
        log.error("the database cannot be used: %s", error.orig)
        return 1


def _backend_for(work: str, settings: Settings) -> Backend:
    """A command makes only what it is meant to, so that a mistyped folder is reported and nothing is left there."""
    makes_database = work in ("migrate", "serve", "create_key", "restore")
    if not makes_database and (path := sqlite_file(settings)) and not path.exists():
        raise Refusal("unavailable", f"there is no database at {path}; check --data-dir, or run unmingle migrate")
    return Backend.open(settings, make_folders=makes_database or work in ("api", "worker", "sweeper"))


def migrate(backend: Backend, args: Namespace) -> None:
    schema.migrate(backend.engine)
    accounts.ensure_local(backend.engine)
    if backend.settings.first_key and not accounts.has_keys(backend.engine):
        accounts.create_key(backend.engine, accounts.FIRST, backend.settings.first_key)
    with suppress(Fault):  # A service on a full disk must start, so that jobs can be deleted.
        keep_room(backend.engine)


def serve(backend: Backend, args: Namespace) -> int:
    if args.workers < 0:
        raise InputError("invalid_option", f"--workers is {args.workers}, but must be 0 or more")
    migrate(backend, args)
    with listening.listen(backend, args.host, args.port) as listener:
        check_chosen_voice_model(log.info)
        return supervisor.supervise(backend, listener, args.workers)


def api(backend: Backend, args: Namespace) -> None:
    from api.server import serve

    schema.require_current(backend.engine)
    keep_fetching_voice_model(log.info)  # To make voiceprints of samples.
    with suppress(ValueError, OSError):  # Each poller holds a socket, and the usual limit is 1024, or 256 on macOS.
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 10_240) if hard < 0 else hard, hard))
    if args.fd is None:
        listener = listening.listen(backend, args.host, args.port)
        log.info("listening at %s", listening.url(listener))
    else:
        listener = socket.socket(fileno=args.fd)
    with suppress(KeyboardInterrupt):
        serve(backend, listener)


def worker(backend: Backend, args: Namespace) -> None:
    from worker.main import work

    schema.require_current(backend.engine)
    work(backend)


def sweeper(backend: Backend, args: Namespace) -> None:
    from worker.sweeper import sweep

    schema.require_current(backend.engine)
    sweep(backend)


def health(backend: Backend, args: Namespace) -> int:
    return 0 if presence.alive(backend.engine, here=True)[args.role] else 1


def create_key(backend: Backend, args: Namespace) -> None:
    migrate(backend, args)
    print(accounts.create_key(backend.engine, args.name))
    if not backend.settings.database_url:  # From another directory, the key would quietly go to another service.
        print(f"This key is for the service that keeps its data in {backend.settings.data_dir}.", file=sys.stderr)
    if accounts.get(backend.engine, accounts.LOCAL).stored_bytes and len(accounts.listed(backend.engine)) == 2:
        print("Keys are now required. For the jobs made without one, run: unmingle keys rotate local", file=sys.stderr)


def list_keys(backend: Backend, args: Namespace) -> None:
    schema.require_current(backend.engine)
    for account in accounts.listed(backend.engine):
        if account.key_digest:
            state = "revoked" if account.revoked_at else "active"
            facts = state, f"made {account.created_at:%Y-%m-%d}", f"{account.stored_bytes:,} bytes"
            print(account.name, *facts, *(account.s3_prefixes or []), sep="\t")


def rotate_key(backend: Backend, args: Namespace) -> None:
    schema.require_current(backend.engine)
    print(accounts.rotate_key(backend.engine, args.name))
    print("Its webhook secret is new too: give receivers the one in GET /v1/account within 24 hours.", file=sys.stderr)


def revoke_key(backend: Backend, args: Namespace) -> None:
    schema.require_current(backend.engine)
    accounts.revoke_key(backend.engine, args.name)


def grant(backend: Backend, args: Namespace) -> None:
    schema.require_current(backend.engine)
    grants.grant(backend, args.name, args.prefix)


def ungrant(backend: Backend, args: Namespace) -> None:
    schema.require_current(backend.engine)
    grants.ungrant(backend, args.name, args.prefix)


_COMMANDS = {
    command.__name__: command
    for command in (
        *(migrate, serve, api, worker, sweeper, health, backups.backup, backups.restore),
        *(create_key, list_keys, rotate_key, revoke_key, grant, ungrant),
    )
}
