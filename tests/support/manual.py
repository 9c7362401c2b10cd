"""The manual's examples, for tests that run them as they stand."""

import re

from tests.support.deployments import ROOT

FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def examples(page, language):
    return [code for kind, code in FENCED.findall((ROOT / page).read_text("utf-8")) if kind == language]


def command(page, words):
    """The one shell command on the page that holds these words. Its further lines are indented."""
    (found,) = (one for one in re.split(r"\n(?! )", "".join(examples(page, "sh"))) if words in one)
    return found
