"""The row of a labelled image, which must carry the doubt along with the label."""

import numpy as np
import pytest

from benchside.cli.batch.outcomes import outcome_of
from benchside.journal.log import LogOutlet
from benchside.journal.plan import Part, Plan
from benchside.journal.run import Journal, RunInfo
from benchside.processing.classification.stage import FIELDS
from benchside.recording import open_run, write_run
from benchside.streams import Block, Layout


@pytest.mark.parametrize(
    ("labels", "reasons", "expected"),
    [
        (["benign"], [""], ("ok", "benign", 0.75, "")),
        (["benign"], ["Unlike them."], ("warning", "unfamiliar", 0.75, "Unlike them.")),
        ([""], ["It is blank."], ("warning", "no label", None, "It is blank.")),
        (["a", "b", "b"], ["", "", ""], ("ok", "2 b, 1 a", None, "")),
    ],
)
def test_labels(tmp_path, labels, reasons, expected):
    plan = Plan(stages={"prediction": Part(type="classify", input="features")})
    journal = Journal(tmp_path, RunInfo(plan=plan, started_ns=10**18, ended_ns=10**18))
    rows = Block(label=labels, probability=np.full(len(labels), 0.75), reason=reasons)
    out = LogOutlet(journal.path("prediction"), source=False)
    out.open(Layout({name: FIELDS[name] for name in rows}))
    out.push(rows)
    out.close()
    write_run(journal, tmp_path / "run.h5")
    with open_run(tmp_path / "run.h5") as run:
        row = outcome_of(run, [], is_rerun=False)
    assert (row.status, row.finding, row.probability, row.remarks) == expected
