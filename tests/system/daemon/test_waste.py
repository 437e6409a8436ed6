"""The index of all jobs: its rankings, its list, its slow nodes, and what it survives."""

import csv
import json
import os
import shutil
import sqlite3
from contextlib import closing
from urllib.parse import urlencode

import pytest

from rig import ROOT, WAITLINE, Service, scenario, until
from stored_jobs import DAY, listed, losses, store_job, waste

FORMULA = '=HYPERLINK("x", "a,b")'


def serve(rig, *options, state="state"):
    return Service(rig, "--state", state, *options, collector=False)


def command(rig, *arguments, status=0):
    return rig.start([WAITLINE, *arguments]).finish(status)


@pytest.fixture
def state(rig):
    folder = rig.folder / "state"
    store_job(folder, 4711, "ada", savings={"solve": 30, "write": 10}, account="physics", name="Nightly run")
    store_job(folder, 47110, "ada", ago=10 * DAY, cores=10, savings={"solve": 50}, nodes=("b", "c"), account="physics")
    store_job(folder, 4703, "bob", ago=60, savings={"write": 20}, program=FORMULA, slurm={"array_task": "4700_3"})
    store_job(folder, 4730, "bob", ago=30, length=500, slurm={"array_task": "4700_30"})
    return folder


def test_each_ranking_has_the_savings_times_the_cores(rig, state):
    web = serve(rig).web
    assert {by: losses(waste(web, by=by)) for by in ("job", "user", "account", "program", "cause", "node")} == {
        "job": [("47110.0", 500), ("4711.0", 160), ("4703.0", 80), ("4730.0", 0)],
        "user": [("ada", 660), ("bob", 80)],
        "account": [("physics", 660), ("", 80)],
        "program": [("app", 660), (FORMULA, 80)],
        "cause": [("solve (b.c:7)", 620), ("write (b.c:7)", 120)],
        "node": [("b", 370), ("c", 250), ("a", 120)],
    }
    assert waste(web)["total"] == {
        "lost_core_seconds": 740,
        "core_seconds": 3800,
        "lost_gpu_seconds": 0,
        "gpu_seconds": 0,
        "jobs": 4,
        "trend": [500, *[0] * 10, 240],
    }
    assert losses(waste(web, by="user", since="7d")) == [("ada", 160), ("bob", 80)]
    assert losses(waste(web, by="user", until="7d")) == [("ada", 500)]
    assert listed(web, cause="write (b.c:7)") == ["4703.0", "4711.0"]
    assert (listed(web, node="c"), listed(web, account="")) == (["47110.0"], ["4730.0", "4703.0"])
    assert web.series("waitline_daily_lost_core_seconds") == 240
    assert web.series('waitline_daily_ranked_lost_core_seconds{by="user",key="bob"}') == 80

    text = command(rig, "waste", "--by", "program", "--csv", "a.csv", "--json", "a.json", "--at", web.address).out
    assert "4 jobs lost 0.2 of 1.1 core-hours (19 %)" in " ".join(text.split())
    assert list(csv.reader((rig.folder / "a.csv").open()))[2] == [
        f"'{FORMULA}",
        "80.000",
        "400.000",
        "1",
        "0.000",
        "0.000",
    ]
    from_folder = json.loads(command(rig, "waste", "--by", "program", "--state", state, "--json", "-").out)
    assert from_folder["rows"] == json.loads((rig.folder / "a.json").read_text())["rows"]
    assert "neither a time ago" in command(rig, "waste", "--since", "7", "--at", web.address, status=1).err


def test_the_list_is_searched_sorted_and_paged(rig, state):
    web = serve(rig).web
    assert listed(web) == ["4730.0", "4703.0", "4711.0", "47110.0"]
    wanted = {"4711": ["4711.0"], "4700_3": ["4703.0"], "4700": ["4730.0", "4703.0"], "711": ["4711.0", "47110.0"]}
    wanted |= {"NIGHTLY ada": ["4711.0"], "bob write": ["4703.0"], "%": [], "' OR 1 --": []}
    assert {words: listed(web, search=words) for words in wanted} == wanted
    assert listed(web, sort="lost_core_seconds") == ["47110.0", "4711.0", "4703.0", "4730.0"]
    assert listed(web, sort="id", order="asc") == ["4703.0", "4711.0", "4730.0", "47110.0"]
    for field in ("id", "name", "user", "ended_at", "elapsed_seconds", "cores", "efficiency", "cause"):
        for order in ("asc", "desc"):
            paged, after = [], ""
            while after is not None:
                page = web.json(
                    f"/api/v1/list?{urlencode({'sort': field, 'order': order, 'limit': 1, 'after': after})}"
                )
                paged, after = [*paged, *(job["id"] for job in page["jobs"])], page["next"]
            assert paged == listed(web, sort=field, order=order), field
    for query in ("list?sort=nodes", "list?after=1", "list?limit=0", "waste?by=words", "waste?since=2026-02-30"):
        assert web.ask(f"/api/v1/{query}")[0] == 400


def test_a_row_outlives_its_report_and_has_the_jobs_own_date(rig, state):
    for file in (store_job(state, 1, "ada", ago=731 * DAY), *state.glob("reports/ada/47110*")):
        os.utime(file, (0, 0))
    web = serve(rig, "--keep-days", 5, "--keep-reports", 2).web
    reports = {job["id"]: job["report"] for job in web.json("/api/v1/list")["jobs"]}
    assert [job for job, report in reports.items() if report is None] == ["4703.0", "47110.0"]
    assert (len(reports), web.json(f"/api/v1/views/{reports['4711.0']}")["job"]["name"]) == (4, "Nightly run")
    first, last = (entry["stored_at"] for entry in web.json("/api/v1/reports")["reports"])
    assert last - first == pytest.approx(3570, abs=2)


def test_damage_costs_only_what_is_damaged(rig, state):
    store_job(state, 5, "bob").write_text('{"job":')
    (state / "jobs.sqlite").write_text("This is no database, though it is long enough to be taken for one." * 99)
    ranking = waste(serve(rig).web)
    assert (ranking["total"]["jobs"], "damaged" in ranking["notes"][0]) == (4, True)
    assert len(list(state.glob("jobs.sqlite.damaged*"))) == 1


def test_a_later_releases_index_is_left_alone_and_no_report_goes_without_a_row(rig, state):
    with closing(sqlite3.connect(state / "jobs.sqlite")) as database:
        database.execute("PRAGMA user_version = 99")
    before = (state / "jobs.sqlite").read_bytes()
    assert "later release" in waste(serve(rig, "--keep-reports", 0).web)["notes"][0]
    assert ((state / "jobs.sqlite").read_bytes(), len(list(state.glob("reports/*/*.json")))) == (before, 4)


def test_a_full_disk_and_a_kill_lose_no_row(rig, state, small_disk):
    shutil.copytree(state, small_disk, dirs_exist_ok=True)
    serve(rig, state=small_disk).aggregator.kill_session()
    for number in range(5):
        store_job(small_disk, number, "eve", savings={"solve": 4})
    with pytest.raises(OSError, match="No space"):
        (small_disk / "filler").write_bytes(os.urandom(1 << 21))
    service = serve(rig, state=small_disk)
    assert "not in the index yet" in waste(service.web)["notes"][0]
    until(lambda: service.web.series('waitline_failed_writes_total{what="index"}'))
    service.aggregator.kill_session()
    (small_disk / "filler").unlink()
    web = serve(rig, "--keep-reports", 0, state=small_disk).web
    assert dict(losses(waste(web, by="user"))) == {"ada": 660, "bob": 80, "eve": 80}
    assert list(small_disk.glob("reports/*/*")) == []


def test_no_core_of_an_allocation_counts_twice(rig):
    state = rig.folder / "state"
    store_job(state, 1, "ada", ago=100, length=60, cores=8)
    store_job(state, 1, "ada", ago=80, cores=8, id="1.batch", slurm={"step": ""})
    for name in ("2.17", "2.18"):
        store_job(state, 2, "bob", cores=8, savings={"solve": 10}, id=name, slurm={"step": ""})
    store_job(state, 3, "eve", cores=8, savings={"solve": 10}, id="3.19", slurm={"step": ""})
    rows = waste(serve(rig).web, by="user")["rows"]
    assert {(row["core_seconds"], row["lost_core_seconds"]) for row in rows} == {(800, 0), (800, 80)}


def test_a_slow_node_is_named_with_its_evidence(rig):
    for number in range(6):
        user = ("ada", "bob")[number % 2]
        store_job(rig.folder / "state", number, user, nodes=("a", "b", "c", "slow"), late=0.15, program=f"of_{user}")
    web = serve(rig).web
    [slow] = waste(web)["slow_nodes"]
    assert (slow["node"], len(slow["evidence"])) == ("slow", 6)
    assert web.series('waitline_slow_node_lateness_ratio{node="slow"}') == pytest.approx(0.15)
    assert "The ranks on slow take 15 % longer" in command(rig, "waste", "--at", web.address).out


def test_a_job_counts_once_from_its_start_into_the_store_and_knows_its_last_run(rig):
    service = Service(rig, "--state", "state")
    slurm = {"SLURM_JOB_ACCOUNT": "physics", "SLURM_JOB_PARTITION": "short", "SLURM_CPUS_ON_NODE": "6"}
    job = service.start_job(scenario("late_sender", 2), SLURM_JOB_ID="1", **slurm)
    until(lambda: waste(service.web, by="account")["rows"][0]["lost_core_seconds"] > 0)
    rig.tell("stop")
    job.finish()
    first = service.web.final_report()
    service.start_job(scenario("late_sender", 2, 2), SLURM_JOB_ID="2", **slurm).finish()
    until(lambda: len(list(rig.folder.glob("state/reports/*/*.json"))) == 2)
    [row] = waste(service.web, by="account", partition="short")["rows"]
    saving = sum(finding["saving_seconds"] for finding in first["findings"])
    assert (row["key"], row["jobs"], row["lost_core_seconds"]) == ("physics", 2, pytest.approx(6 * saving))

    sentence = f"The last run like it, job {first['job']['id']} of"
    for source in (("--state", "state"), ("--socket", service.socket)):
        assert sentence in command(rig, "report", 2, *source).out
        assert sentence in command(rig, "report", "--brief", 2, *source).out
    assert first["findings"][0]["summary"] in " ".join(
        command(rig, "report", "--brief", 1, "--socket", service.socket).out.split()
    )


def test_version_1_of_the_index_opens(rig):
    shutil.copytree(ROOT / "tests/formats/index-1", rig.folder / "state")
    ranking = json.loads(command(rig, "waste", "--by", "cause", "--state", "state", "--json", "-").out)
    assert losses(ranking) == [("solve (b.c:7)", 620), ("write (b.c:7)", 120)]


def test_version_2_of_the_index_opens_and_ranks_by_either_kind_of_time(rig):
    shutil.copytree(ROOT / "tests/formats/index-2", rig.folder / "state")

    def ranked(*options):
        rows = json.loads(command(rig, "waste", *options, "--state", "state", "--json", "-").out)["rows"]
        return [(row["key"], row["lost_core_seconds"], row["lost_gpu_seconds"], row["gpu_seconds"]) for row in rows]

    assert ranked("--by", "user") == [("ada", 200, 20, 100), ("eve", 120, 0, 0), ("bob", 40, 300, 400)]
    assert ranked("--by", "user", "--of", "gpus") == [("bob", 40, 300, 400), ("ada", 200, 20, 100)]
    assert ranked("--by", "cause", "--of", "gpus")[:2] == [
        ("load (b.c:7)", 40, 300, 400),
        ("write (b.c:7)", 40, 20, 100),
    ]
