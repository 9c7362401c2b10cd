"""What a batch tells its user: what was found, progress bars on a terminal, and a summary as text or JSON."""

import sys
from collections import Counter
from collections.abc import Sequence
from typing import Any, Self, TextIO

from tqdm import tqdm

from unmingle.batch.discovery import NOT_AUDIO, BatchItem, Inventory
from unmingle.batch.submission import BatchRequest, Outcome
from unmingle.client.serialization import as_json

_MOST_BARS = 8


def say(line: str, file: TextIO | None = None) -> None:
    file = file or sys.stdout
    tqdm.write(_printable(line), file)
    file.flush()


def show_inventory(inventory: Inventory, request: BatchRequest, *, whole: bool) -> None:
    """Joined files, doubts and settings are always told. With `whole`, so is every other file."""
    for item in inventory.items:
        group, fault = item.group, request.options[item.folder].fault
        if whole or group.joined_as:
            how = f" ({group.joined_as})" if group.joined_as else ""
            say(f"{item.name} <- {' + '.join(path.name for path in group.files)}{how}")
        if whole and fault:
            say(f"{item.name}: would fail: {fault}")
        for doubt in group.doubts:
            say(f"note: {doubt}; to join them, name them with --join folder")
    for file, given in {one.files[-1]: one.given for one in request.options.values() if one.files}.items():
        say(f"options by {file}: {', '.join(f'{name}={value}' for name, value in given.items())}")
    for path, reason in inventory.left_out.items():
        if whole or reason != NOT_AUDIO:
            say(f"left out: {path}: {reason}")
    if whole:
        say(f"{_recordings(len(inventory.items))}; nothing was sent")
    elif count := list(inventory.left_out.values()).count(NOT_AUDIO):
        say(f"files left out, as they are {NOT_AUDIO}: {count} (--dry-run lists them)")


def show_summary(outcomes: Sequence[Outcome]) -> None:
    for outcome in sorted(outcomes, key=lambda outcome: outcome.item.name):
        if outcome.error:
            messages = (notice.message for notice in (outcome.error, *outcome.warnings))
            say(f"failed: {outcome.item.name}: {'; '.join(messages)}", sys.stderr)
    states = Counter(outcome.state for outcome in outcomes)
    counts = f"{states['separated']} separated, {states['already_done']} already done, {states['failed']} failed"
    left = f", {states['pending']} to go; run the same command to go on" if states["pending"] else ""
    say(f"{_recordings(len(outcomes))}: {counts}{left}")


def json_summary(outcomes: Sequence[Outcome], inventory: Inventory, request: BatchRequest) -> str:
    def entry(outcome: Outcome) -> dict[str, Any]:
        item = outcome.item
        return {
            "name": str(item.name),
            "files": [str(path) for path in item.group.files],
            "options": request.options[item.folder].checked,
            "out": str(request.out / item.name),
            "state": outcome.state,
            "job_id": outcome.job_id,
            "error": outcome.error,
            "warnings": outcome.warnings,
        }

    states = Counter[str](outcome.state for outcome in outcomes)
    summary = {
        "total": len(outcomes),
        "counts": {state: states[state] for state in ("separated", "already_done", "failed", "pending")},
        "recordings": [entry(outcome) for outcome in outcomes],
        "left_out": [{"path": str(path), "reason": reason} for path, reason in inventory.left_out.items()],
    }
    return as_json(summary, indent=2)


class Bars:
    """One bar for the batch, and one for each recording under way. They show only on a terminal."""

    def __init__(self, total: int, parallel: int) -> None:
        self._all = tqdm(total=total, unit="recording", disable=None, leave=False, dynamic_ncols=True, smoothing=0)
        style = "{percentage:3.0f}%|{bar:20}| {desc}"
        self._slots = [
            tqdm(total=1, bar_format=style, position=row, disable=None, leave=False, dynamic_ncols=True, miniters=0)
            for row in range(1, min(parallel, _MOST_BARS) + 1)
        ]
        self._shown: dict[int, tuple[BatchItem, str]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for bar in (*reversed(self._slots), self._all):
            bar.close()

    def show(self, slot: int, item: BatchItem, stage: str, fraction: float) -> None:
        if slot < len(self._slots):
            bar = self._slots[slot]
            bar.n = min(fraction, 1)
            if self._shown.get(slot) != (item, stage):
                self._shown[slot] = item, stage
                bar.set_description_str(_printable(f"{stage:<12}{item.name}"))
            bar.update(0)  # Draws, but at most ten times a second.

    def finish(self, outcome: Outcome) -> None:
        self._all.update()
        if outcome.state != "already_done":
            say(f"{outcome.item.name}: {outcome.state}")
        if outcome.state != "failed":
            for warning in outcome.warnings:
                say(f"{outcome.item.name}: {'warning' if outcome.state == 'separated' else 'note'}: {warning.message}")


def _printable(text: str) -> str:
    """Names come from disks and servers, and must not steer the terminal."""
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def _recordings(count: int) -> str:
    return f"{count} recording{'s' * (count != 1)}"
