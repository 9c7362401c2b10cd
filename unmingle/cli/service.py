"""The commands that run and manage the service. Their work is in `unmingle.service`, which is slow to import."""

import argparse
import os
import sys
from typing import Any


def add_commands(subparsers: Any) -> None:
    shared = argparse.ArgumentParser(add_help=False)
    shared.add_argument("--data-dir", metavar="DIR", help="where jobs are kept (default: ./unmingle-data)")
    shared.add_argument("--supervised", action="store_true", help=argparse.SUPPRESS)
    address = argparse.ArgumentParser(add_help=False)
    address.add_argument("--host", default="127.0.0.1", help="any but loopback needs a key (default: %(default)s)")
    address.add_argument("--port", type=int, default=8000, help="0 picks a free one (default: %(default)s)")

    def add(group: Any, name: str, summary: str, *parents: argparse.ArgumentParser, work: str = "") -> Any:
        parser = group.add_parser(name, help=summary, description=summary, parents=[*parents, shared])
        parser.set_defaults(run=_run, work=work or name)
        return parser

    serve = add(subparsers, "serve", "run the whole service on this machine", address)
    serve.add_argument(
        "--workers", type=int, default=1, metavar="N", help="they share the cores (default: %(default)s)"
    )
    add(subparsers, "api", "run only the HTTP API", address).add_argument("--fd", type=int, help=argparse.SUPPRESS)
    add(subparsers, "worker", "run only a worker")
    add(subparsers, "sweeper", "run only the sweeper, which recovers jobs and sends webhooks")
    add(subparsers, "migrate", "create or upgrade the database")
    health = add(subparsers, "health", "exit with 0 if a worker or a sweeper is alive on this machine")
    health.add_argument("role", choices=["worker", "sweeper"])

    backup = add(subparsers, "backup", "copy all jobs, people and keys, also while the service runs")
    backup.add_argument("folder", metavar="DIR", help="a new folder, or - for a tar file on standard output")
    restore = add(subparsers, "restore", "bring a backup back, and check it")
    restore.add_argument("folder", metavar="DIR", help="the backup, or - for a tar file on standard input")
    restore.add_argument("--replace", action="store_true", help="discard the jobs, people and keys that are here now")

    keys = subparsers.add_parser("keys", help="make, list and revoke API keys")
    actions = keys.add_subparsers(title="actions", metavar="ACTION", required=True)
    add(actions, "create", "make a key, and print it once", work="create_key").add_argument("name", metavar="NAME")
    add(actions, "list", "show the keys' names", work="list_keys")
    add(actions, "rotate", "replace a key and its webhook secret; its jobs stay", work="rotate_key").add_argument(
        "name", metavar="NAME"
    )
    add(actions, "revoke", "turn a key off; its jobs stay", work="revoke_key").add_argument("name", metavar="NAME")
    for name, summary in ("grant", "let a key's jobs fetch recordings from a place in S3"), ("ungrant", "end a grant"):
        action = add(actions, name, summary)
        action.add_argument("name", metavar="NAME")
        action.add_argument("prefix", metavar="s3://BUCKET/FOLDER")


def _run(args: argparse.Namespace) -> int:
    if sys.platform == "win32":
        sys.exit("unmingle: the service does not run on Windows; use WSL or Docker")
    if args.data_dir:
        os.environ["UNMINGLE_DATA_DIR"] = args.data_dir  # So that every child process sees it too.
    from unmingle.service import commands

    return commands.run(args)
