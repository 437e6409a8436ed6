"""`--perfetto` writes a trace that Perfetto's own UI opens, and whose waits are the report's."""

import sys
from pathlib import Path

import pytest
import viztracer

from browser import open_page
from rig import ROOT, WAITLINE, Web, mpirun, scenario, until

QUERY = """async (sql) => {
  const answer = await app.trace.engine.query(sql);
  const rows = [];
  for (const row = answer.iter({}); row.valid(); row.next()) rows.push(answer.columns().map((name) => row.get(name)));
  return rows;
}"""


@pytest.fixture
def perfetto(rig):
    """Opens a trace in the copy of the UI that VizTracer carries, and returns a function that answers SQL."""
    web = Web()
    folder = Path(viztracer.__file__).parent / "web_dist"
    rig.start([sys.executable, "-m", "http.server", "-b", "127.0.0.1", "-d", folder, web.address.split(":")[1]])
    until(lambda: web.text("/"))
    with open_page() as page:
        page.route(lambda url: web.address not in url, lambda route: route.abort())

        def open_trace(name):
            page.goto("about:blank")
            page.goto(f"http://{web.address}/")
            page.set_input_files("input.trace_file", rig.folder / name)
            page.wait_for_function("() => globalThis.app?.trace")
            return lambda sql: page.evaluate(QUERY, sql)

        yield open_trace


def assert_holds(ask, report):
    assert ask("select name, value from stats where severity != 'info' and value > 0") == []
    waits = dict(ask("select name, sum(dur) / 1e9 from slice where category = 'wait' group by name"))
    for kind in {"late_sender", "late_receiver", "wait_nxn", "wait_barrier", "late_broadcast"} | waits.keys():
        assert waits.get(kind, 0) == pytest.approx(report["metrics"][kind]["total"], abs=1e-6), kind
    assert sum(waits.values()) > 0
    assert ask("select count(*) from flow") == [[report["traffic"]["messages"]]]
    spells = sum(len(finding["spells"]) for finding in report["findings"])
    assert ask("select count(*) from slice where category = 'finding'") == [[spells]]


@pytest.mark.slow
def test_lammps_live_and_replayed(rig, perfetto):
    script = (ROOT / "examples/unbalanced.lammps").read_text().partition("timer timeout")[0] + "run 100\n"
    (rig.folder / "in.lammps").write_text(script)
    command = mpirun(3, "lmp", "-in", "in.lammps", "-log", "none")
    _, report = rig.watch(command, "--perfetto", "live.trace", "--otf2", "archive", "--aggregators", 2)
    assert_holds(perfetto("live.trace"), report)
    replayed = rig.replay("archive", "--perfetto", "replayed.trace")
    assert_holds(perfetto("replayed.trace"), replayed)
    assert list(rig.folder.glob(".waitline*")) == []


@pytest.mark.slow
def test_an_attach(rig, perfetto):
    job = rig.start(scenario("trouble", 2, "region"))
    until(lambda: len(job.session()) == 3)
    rig.start([WAITLINE, "attach", "--for", 3, "--json", "report.json", "--perfetto", "a.trace", job.pid]).finish()
    rig.tell("stop")
    assert_holds(perfetto("a.trace"), rig.report())
