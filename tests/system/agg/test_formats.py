"""What a release has stored opens in this one. The samples in tests/formats/ never change; a new version adds its own."""

import json
import shutil

import pytest

from checks import assert_same_waits
from rig import ROOT, WAITLINE, Service, until

SAMPLES = ROOT / "tests/formats"


def holds(whole, part):
    """Later releases may add fields."""
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], part[key]) for key in part)
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == (pytest.approx(part, abs=1e-6) if isinstance(part, float) else part)


def test_version_1_of_a_services_files(rig):
    shutil.copytree(SAMPLES / "1", rig.folder, dirs_exist_ok=True, copy_function=shutil.copyfile)
    for secret in ("sample.key", "token"):
        (rig.folder / secret).chmod(0o600)
    service = Service(rig, "--config", "waitline.toml", collector=False)
    ended = json.loads(next(rig.folder.glob("state/reports/*/1.*.json")).read_text())
    running = json.loads((rig.folder / "running.json").read_text())

    assert holds(service.web.report(ended["job"]["id"]), ended | {"partition": {}})
    assert holds(service.web.report(running["job"]["id"]), running["totals"] | {"job": running["job"]})
    assert json.loads(rig.start([WAITLINE, "report", "--state", "state", "--as-json", 1]).finish().out) == ended
    assert_same_waits(rig.replay(next(rig.folder.glob("archives/1.*"))), ended)

    service.aggregator.terminate()
    assert "damaged" not in service.aggregator.finish().err


def as_before_finalize(report):
    """Those releases left the waiting in MPI_Finalize out of the ranks' time. This is the changelog's way back."""
    whole, at_end = report["job"]["rank_seconds"], report["metrics"]["finalize_wait"]["total"]
    if not at_end:
        return report
    seconds = {part: share * whole for part, share in report["breakdown"].items()}
    seconds["mpi_waiting"] -= at_end
    return report | {
        "job": report["job"] | {"rank_seconds": whole - at_end},
        "breakdown": {part: time / (whole - at_end) for part, time in seconds.items()},
    }


def lasting_part(report):
    """Without what depends on the time since the restart, on the number of aggregators, or on a release's wording."""
    notes = [note for note in report["notes"] if "has been silent" not in note]
    nodes = [node | {"silent_seconds": 0} for node in report["nodes"]]
    # The checkpoint has a window whose waits are still to be blamed, by this release's rules.
    findings = [
        finding
        | {"summary": "", "advice": "", "saving_summary": ""}
        | {time: round(finding[time], 2) for time in ("seconds", "saving_seconds")}
        for finding in report["findings"]
    ]
    if report["job"].get("threads", 1) > 1:
        # Those releases showed a function's time there as the mean over the threads, and not as their sum.
        report = report | {
            "call_tree": sorted((node["name"], node["calls"], node["waiting_seconds"]) for node in report["call_tree"])
        }
    verdict = {"calm": report["verdict"]["calm"]} if "verdict" in report else {}
    return report | {
        "verdict": verdict,
        "findings": findings,
        "notes": notes,
        "complete": not notes,
        "nodes": nodes,
        "partition": {},
    }


@pytest.mark.parametrize("aggregators", [1, 3])
@pytest.mark.parametrize(
    ("sample", "first_version", "version"), [("busy", 1, 1), ("busy", 1, 2), ("pools", 2, 2), ("pools", 2, 3)]
)
def test_a_checkpoint_opens_whole(rig, sample, first_version, version, aggregators):
    """`busy` has a deadlock, a killed kernel and waiting messages; `pools` has findings of a notebook's pool and of threads.

    reports.json is what the release of the first version showed once it had taken up that checkpoint.
    """
    shutil.copytree(SAMPLES / f"{version}/{sample}/checkpoints", rig.folder / "state/checkpoints")
    service = Service(rig, "--state", "state", "--keep-ended", "1e9", aggregators=aggregators, collector=False)
    until(lambda: service.web.series("waitline_checkpoints_total") > 1)
    for job, wanted in json.loads((SAMPLES / f"{first_version}/{sample}/reports.json").read_text()).items():
        found = lasting_part(as_before_finalize(service.web.report(job)))
        assert [field for field, part in lasting_part(wanted).items() if not holds(found[field], part)] == [], job
