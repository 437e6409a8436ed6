"""Fills a state folder with the reports of jobs that never ran, made from one that an earlier release stored."""

import json
import time
from urllib.parse import quote, urlencode

from rig import ROOT

SAMPLE = next(ROOT.glob("tests/formats/1/state/reports/*/1.*.json")).read_text()
OF_BUSY_JOBS = json.loads((ROOT / "tests/formats/1/busy/reports.json").read_text()).values()
FINDING = next(one for report in OF_BUSY_JOBS for one in report["findings"] if one["reason"] == "more_work")
DAY = 86400


def store_job(state, number, user, *, ago=3600, length=100, cores=4, savings=(), nodes=("a", "b"), late=0, **fields):
    """`savings` has the seconds for each function. The ranks on the last node are `late` by that share."""
    report = json.loads(SAMPLE)
    ranks = 2 * len(nodes)
    slurm = {"job": str(number), "step": "0", "array_task": "", "restarts": 0} | fields.pop("slurm", {})
    report["job"] |= {"id": f"{number}.0", "user": user, "program": "app", "ranks": ranks, "ranks_seen": ranks}
    report["job"] |= {"started_at": int(time.time() - ago - length), "elapsed_seconds": length, "cores": cores}
    report["job"] |= {"slurm": slurm, **fields}
    report["nodes"] = [{"name": name, "ranks": [2 * place, 2 * place + 1]} for place, name in enumerate(nodes)]
    report["matrix"] |= dict.fromkeys(("messages", "bytes"), [[1] * ranks] * ranks)
    report["useful_seconds"] = [length / 2] * (ranks - 2) + [length / 2 * (1 + late)] * 2
    report["findings"] = [
        FINDING
        | {"saving_seconds": saving, "cause": FINDING["cause"] | {"function": name, "file": "/a/b.c", "line": 7}}
        for name, saving in dict(savings).items()
    ]
    stem = state / "reports" / quote(user, safe="") / f"{report['job']['id']}~{slurm['array_task']}~{time.time_ns():x}"
    stem.parent.mkdir(parents=True, exist_ok=True)
    stem.with_name(stem.name + ".txt").write_text("A report.\n")
    (file := stem.with_name(stem.name + ".json")).write_text(json.dumps(report))
    return file


def waste(web, **fields):
    return web.json(f"/api/v1/waste?{urlencode(fields)}")


def losses(ranking):
    return [(row["key"], round(row["lost_core_seconds"], 3)) for row in ranking["rows"]]


def listed(web, **fields):
    return [job["id"] for job in web.json(f"/api/v1/list?{urlencode(fields)}")["jobs"]]
