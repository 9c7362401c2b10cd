"""`unmingle submit`: many recordings through a server. Its work is in `unmingle.batch`."""

import argparse
import json
from collections.abc import Callable, Mapping
from typing import Any


def add_command(
    commands: argparse._SubParsersAction,
    given_options: Callable[[argparse.Namespace], dict[str, Any]],
    check_options: Callable[[Mapping[str, Any]], dict[str, Any]] | None,
) -> argparse.ArgumentParser:
    """The caller adds the flags that `given_options` reads."""

    def run(args: argparse.Namespace) -> int:
        from unmingle.batch.run import run_batch

        return run_batch(args, given_options(args), check_options)

    parser = commands.add_parser(
        "submit",
        help="send files or folders to a server, a job for each recording",
        usage="%(prog)s FILE_OR_DIR... --out DIR [--server URL] [options]",
        description="Send recordings to a server and download their results. Run it again to go on where it stopped. "
        "An unmingle.toml in a folder sets options for that folder. "
        "The server's key, if it needs one, is read from UNMINGLE_API_KEY.",
    )
    add = parser.add_argument
    add("paths", nargs="+", metavar="FILE_OR_DIR", help="folders and s3:// prefixes are searched to any depth")
    add("--out", metavar="DIR", help="gets a folder for each recording; may be s3://; needed unless --dry-run")
    add("--server", metavar="URL", help="default: UNMINGLE_SERVER, or http://127.0.0.1:8000")
    add("--dry-run", action="store_true", help="show which files make which job, and send nothing")
    add(
        "--join",
        type=str.lower,
        choices=["auto", "never", "folder"],
        default="auto",
        help="which files are one recording: a take's parts or channels, none, or all in a folder (default: auto)",
    )
    add("--parallel", type=_count, default=4, metavar="N", help="recordings under way at once (default: %(default)s)")
    add("--delete", action="store_true", help="delete each job from the server once its result is downloaded")
    add("--replace", action="store_true", help="replace a result even if it was made from other sound")
    add("--json", action="store_true", help="print a summary as JSON, and all else to standard error")
    add("--batch", metavar="LABEL", help="a label for listing and counting the jobs")
    add("--metadata", type=_json_object, metavar="JSON", help="an object that every job carries")
    add("--webhook-url", metavar="URL", help="gets a signed message as each job ends")
    add("--rttm", metavar="FILE_OR_DIR", help="who spoke when: a file, or a folder with each NAME.rttm")
    add("--reference", action="append", default=[], metavar="FILE", help="a talker's clean voice; repeat")
    parser.set_defaults(run=run)
    return parser


def _count(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= 256:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number from 1 to 256")
    return int(text)


def _json_object(text: str) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        raise argparse.ArgumentTypeError('a JSON object is needed, such as {"room": "B2"}')
    return value
