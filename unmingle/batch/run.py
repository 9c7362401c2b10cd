"""A whole batch, from the command's arguments to its exit code."""

import signal
import sys
from argparse import Namespace
from collections.abc import Mapping
from contextlib import closing, redirect_stdout
from pathlib import Path
from typing import Any

from unmingle.batch import pool, report
from unmingle.batch.discovery import Inventory, find_recordings, require
from unmingle.batch.settings import OptionCheck, options_by_folder
from unmingle.batch.submission import BatchRequest, NoService, Outcome, Submitter
from unmingle.client import Client, Refused, UnmingleError, Unreachable
from unmingle.client.documents import Notice
from unmingle.client.s3 import Location, S3Path, location
from unmingle.client.upload import is_url


def run_batch(args: Namespace, flags: Mapping[str, Any], check: OptionCheck | None) -> int:
    """0 if every recording has its result, 2 if only bad input is left, and otherwise 1.

    `flags` are the options that were typed. Without `check`, the server checks them.
    """
    try:
        with Client(args.server) as client, redirect_stdout(sys.stderr if args.json else sys.stdout):
            inventory = find_recordings([_location(path) for path in args.paths], args.join)
            request = _request(args, inventory, flags, check or client.check_options)
            report.show_inventory(inventory, request, whole=args.dry_run)
            if args.dry_run:
                outcomes = _foreseen(inventory, request)
            else:
                outcomes = _send(Submitter(client, request), inventory, args.parallel)
                report.show_summary(outcomes)
    except UnmingleError as error:
        report.say(f"unmingle: {error}", sys.stderr)
        return 1 if isinstance(error, Refused | Unreachable) and error.code != "invalid_option" else 2
    if args.json:
        print(report.json_summary(outcomes, inventory, request))
    left = [one for one in outcomes if one.state == "failed" or (one.state == "pending" and not args.dry_run)]
    return 0 if not left else 2 if all(outcome.bad_input for outcome in left) else 1


def _location(given: str) -> Location:
    path = location(given)
    if is_url(given) and not isinstance(path, S3Path):  # Not quoted, since its query may be a credential.
        message = "submit takes files, folders and s3:// addresses; for other URLs use Client.submit or POST /v1/jobs"
        raise UnmingleError("invalid_option", message)
    return path


def _request(args: Namespace, inventory: Inventory, flags: Mapping[str, Any], check: OptionCheck) -> BatchRequest:
    """Refuses at once what would otherwise spoil every recording."""
    if not (args.out or args.dry_run):
        raise UnmingleError("invalid_option", "--out is needed: the folder for the results")
    out, references = _location(args.out or ""), [_location(path) for path in args.reference]
    rttm = _location(args.rttm) if args.rttm else None
    for path in [*references, *([rttm] if rttm else [])]:
        require(path)
    guide, guide_folder = (None, rttm) if rttm and rttm.is_dir() else (rttm, None)
    if (count := len(inventory.items)) > 1:
        if references:
            raise UnmingleError("invalid_option", f"--reference belongs to one recording, and there are {count}")
        if guide:
            message = f"there are {count} recordings, so --rttm must be a folder with a NAME.rttm for each"
            raise UnmingleError("invalid_option", message)
    options = options_by_folder({item.folder for item in inventory.items}, flags, check)
    if not args.dry_run:
        _prepare(out)
    labels = {"batch": args.batch, "metadata": args.metadata, "webhook_url": args.webhook_url}
    return BatchRequest(out, options, labels, references, guide, guide_folder, args.delete, args.replace)


def _prepare(out: Location) -> None:
    try:
        if isinstance(out, Path):
            out.mkdir(parents=True, exist_ok=True)
        else:
            out.is_dir()  # A prefix needs no making, but its bucket must be there.
    except OSError as error:
        raise UnmingleError("bad_output_folder", f"cannot make the folder {out}: {error.strerror}") from None


def _foreseen(inventory: Inventory, request: BatchRequest) -> list[Outcome]:
    return [
        Outcome(item, "failed", error=Notice(code="invalid_option", message=fault), bad_input=True)
        if (fault := request.options[item.folder].fault)
        else Outcome(item)
        for item in inventory.items
    ]


def _send(submitter: Submitter, inventory: Inventory, parallel: int) -> list[Outcome]:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    items, ended = inventory.items, {}
    parallel = min(parallel, len(items))
    try:
        with (
            report.Bars(len(items), parallel) as bars,
            closing(pool.outcomes(items, submitter.process, parallel, bars.show)) as coming,
        ):
            for outcome in coming:
                ended[outcome.item] = outcome
                bars.finish(outcome)
    except NoService as error:
        report.say(f"unmingle: {error}", sys.stderr)
    except KeyboardInterrupt:
        report.say("unmingle: interrupted; jobs that were sent go on at the server", sys.stderr)
    return [ended.get(item) or Outcome(item) for item in items]
