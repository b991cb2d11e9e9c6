"""After the warm-up, no training with every default waits for the compiler."""

import subprocess
import sys

from app.ml.warm_up import warm_up
from tests.support.compiled import compiled_so_far
from tests.support.curves import curved_rows
from tests.support.server import ROOT
from tests.support.training import saved, table_of


def check_warm_up():
    warm_up()
    warm, rows = compiled_so_far("app."), curved_rows(200)
    columns = {name: [row[name] for row in rows] for name in rows[0]}
    for family, target in (("classifier", "kind"), ("regressor", "price")):
        saved(family, table_of(columns), params={"effort": "quick"}, target=target)
    assert compiled_so_far("app.") == warm, sorted(name for name, _ in compiled_so_far("app.") - warm)


def test_warming_up_runs_the_loops_of_auto():
    # In a new process, since other tests have compiled the loops in this one.
    script = "from tests.system.test_warm_up import check_warm_up; check_warm_up()"
    done = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
