import pytest

from benchmarks.soak import soak


@pytest.mark.slow
def test_a_short_soak():
    findings = soak("scaled", jobs=20, seed=1, workers=1, method="shujau")
    assert (findings["jobs"], sum(findings["faults"].values())) == (20, 4)
    assert findings["jobs in the backup"] > 4
    assert not any(findings["problems"].values()), findings
