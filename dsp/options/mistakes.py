"""pydantic's findings in plain words, for options and for any other value that users send."""

import re
from collections.abc import Iterable, Mapping
from itertools import groupby
from typing import Any

Finding = Mapping[str, Any]

_PARTS_OF_A_REQUEST = ("body", "query", "path", "header")
# What a value must be, by the start of pydantic's error type. The first that fits counts.
_EXPECTED = {
    "int_": "a whole number",
    "float_": "a number, with a point before any decimals",
    "finite_number": "a finite number",
    "bool_": "true or false",
    "greater_than_equal": "at least {ge:g}",
    "greater_than": "more than {gt:g}",
    "less_than_equal": "at most {le:g}",
    "less_than": "less than {lt:g}",
    "literal_error": "{expected}",
    "enum": "{expected}",
    "too_short": "a list of at least {min_length}",
    "too_long": "a list of at most {max_length}",
    "string_too_short": "text of {min_length} or more characters",
    "string_too_long": "text of at most {max_length} characters",
    "string_type": "text",
    "missing": "a longer list",
    "tuple_": "a list",
    "list_": "a list",
    "dict_": "a JSON object",
    "model_": "a JSON object",
    "json_": "valid JSON",
    "date": "a date or time such as 2025-03-01T14:30:00Z",
    "url_": "a whole address such as https://example.com/path",
}


def in_plain_words(findings: Iterable[Finding]) -> str:
    """One sentence for each bad value in a `ValidationError.errors()`: what came, and what is expected."""
    return "; ".join(_sentence(name, list(own)) for name, own in groupby(findings, _name))


def _name(finding: Finding) -> str:
    """The innermost field. pydantic's path also holds list positions and the members of unions."""
    path = [str(step) for step in finding["loc"]]
    if finding["type"] == "extra_forbidden":
        return path[-1]
    path = path[1:] if path and path[0] in _PARTS_OF_A_REQUEST else path
    fields = [step for step in path if re.fullmatch(r"(?!(int|float|str|bool)$)[a-z][a-z0-9_]*", step)]
    return fields[-1] if fields else ""


def _sentence(name: str, findings: list[Finding]) -> str:
    first = findings[0]
    if first["type"] == "extra_forbidden":
        return f"there is no option {name!r:.60}"
    if first["type"] == "missing" and not isinstance(first["loc"][-1], int):
        return f"{name or 'the request body'} is missing"
    in_a_list = bool(first["loc"]) and isinstance(first["loc"][-1], int)
    came = f"{name} {'has' if in_a_list else 'is'} {first['input']!r:.60}"
    if first["type"] == "value_error":
        reason = first["msg"].removeprefix("Value error, ")
        return f"{came}: {reason}" if name else reason
    # A union fails once for each member. A list with a bad item also counts as too short, which is left out.
    choices = (_expected(one) for one in findings if len(one["loc"]) == len(first["loc"]))
    expected = " or ".join(dict.fromkeys(filter(None, [_expected(first)] if in_a_list else choices)))
    if not name:
        return f"the request must be {expected}" if expected else "the request is not in the documented form"
    return (
        f"{came}: {'each' if in_a_list else 'it'} must be {expected}" if expected else f"{came}, which is not allowed"
    )


def _expected(finding: Finding) -> str:
    words = next((words for start, words in _EXPECTED.items() if finding["type"].startswith(start)), "")
    return words.format_map(finding.get("ctx", {})).replace("'", "")
