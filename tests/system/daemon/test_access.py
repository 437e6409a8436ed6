"""Keys, tokens, and users who share a node."""

import json
import os
import shutil
import tempfile
import urllib.error
import urllib.request
from pathlib import Path

import pytest

from checks import assert_nothing_lost
from load import start_load
from rig import LOOPBACK, ROOT, WAITLINE, Service, mpirun, program, scenario, until

NOBODY = 65534


@pytest.mark.slow
def test_a_collector_gets_in_once_its_key_is_listed(rig):
    for name in ("head", "node"):
        rig.start([WAITLINE, "keygen", name]).finish()
    (rig.folder / "allowed").mkdir()
    service = Service(rig, "--key", "head", "--allow", "allowed", aggregators=2, collector=False)
    service.start_collector(service.socket, "--key", "node", "--aggregator-key", "head.pub")
    service.start_job(scenario("late_sender", 2, 2)).finish()
    until(lambda: service.web.series('waitline_frames_refused_total{reason="unknown_key"}') > 1)
    assert service.web.series('waitline_aggregator_received_bytes_total{aggregator="0"}') == 0
    assert service.web.jobs() == []
    shutil.copy(rig.folder / "node.pub", rig.folder / "allowed")
    assert_nothing_lost(service.web.final_report())


def test_beyond_loopback_http_needs_the_token(rig):
    rig.start([WAITLINE, "keygen", "--token", "token"]).finish()
    token = (rig.folder / "token").read_text().strip()
    # A namespace of its own has an address that is not loopback's, and that nobody else can reach.
    script = """ip link set lo up && ip address add 192.0.2.1/32 dev lo || exit 77
        "$0" aggregator --listen 192.0.2.1:80 --token-file token &
        ask() { curl -s --noproxy '*' -o /dev/null -w '%{http_code} ' "$@"; }
        until ask -f 192.0.2.1/healthz >/dev/null; do sleep 0.05; done
        ask 192.0.2.1/metrics; ask -H "Authorization: Bearer x$1" 192.0.2.1/api/v1/jobs; ask -H "Authorization: Bearer $1" 192.0.2.1/metrics
        "$0" top 192.0.2.1:80; WAITLINE_TOKEN=$1 "$0" top 192.0.2.1:80"""
    if rig.start(["unshare", "--net", "true"]).finish(None).returncode != 0:
        pytest.skip("a network namespace needs root")
    asked = rig.start(["unshare", "--net", "sh", "-c", script, WAITLINE, token]).finish()
    assert asked.out == "401 401 200 Waitline: no job so far.\n"
    assert "WAITLINE_TOKEN" in asked.err


def test_a_wrong_token_is_refused_on_loopback_too(rig):
    (rig.folder / "token").write_bytes(b"\xef\xbb\xbf0123456789abcdef\r\n")
    assert "anyone may read it" in rig.start([WAITLINE, "aggregator", "--token-file", "token"]).finish(1).err
    (rig.folder / "token").chmod(0o600)
    url = f"http://{Service(rig, '--token-file', 'token', collector=False).web.address}/metrics"
    assert (
        LOOPBACK.open(urllib.request.Request(url, headers={"Authorization": "Bearer 0123456789abcdef"})).status == 200
    )
    with pytest.raises(urllib.error.HTTPError, match="401"):
        LOOPBACK.open(urllib.request.Request(url, headers={"Authorization": "Bearer 0123456789abcde"}))


@pytest.fixture
def public():
    """Waitline and a program, where another user can run them."""
    if os.geteuid() != 0:
        pytest.skip("it needs a second user")
    with tempfile.TemporaryDirectory() as name:
        for part in ("bin/waitline", "lib/waitline"):
            (Path(name) / part).parent.mkdir()
            (shutil.copytree if part.startswith("lib") else shutil.copy)(ROOT / "build" / part, Path(name) / part)
        shutil.copy(program("programs/late_sender.c"), name)
        os.chown(name, NOBODY, NOBODY)
        yield Path(name)


def test_a_user_sees_only_their_own_jobs_and_cannot_report_as_another(rig, public):
    service = Service(rig, "--state", "state")
    as_nobody = [
        "setpriv",
        "--reuid",
        NOBODY,
        "--regid",
        NOBODY,
        "--clear-groups",
        "env",
        "-C",
        public,
        f"HOME={public}",
        "USER=root",
    ]
    service.start_job(scenario("late_sender", 2, 1), SLURM_JOB_ID="1").finish()
    preload = f"LD_PRELOAD={public}/lib/waitline/libwaitline-probe.so"
    rig.start(
        [*as_nobody, preload, *mpirun(2, "./late_sender", 1)], {"WAITLINE_SOCKET": service.socket, "SLURM_JOB_ID": "2"}
    ).finish()
    until(lambda: len(list(rig.folder.glob("state/reports/*/*.json"))) == 2)
    assert [job["user"] for job in service.web.jobs()] == ["root", "nobody"]
    for way in (["--socket", service.socket], ["--at", service.web.address]):
        top = rig.start([*as_nobody, public / "bin/waitline", "top", *way]).finish().out
        assert ("job 1." in top, "job 2." in top) == (False, True)
        assert "no report of job 1" in rig.start([*as_nobody, public / "bin/waitline", "report", *way, 1]).finish(1).err
    metrics = rig.start([*as_nobody, "curl", "-s", "--noproxy", "*", f"{service.web.address}/metrics"]).finish().out
    assert ('job_id="1.' in metrics, 'job_id="2.' in metrics) == (False, True)


@pytest.mark.parametrize(
    ("owner", "mode", "is_shown"), [(0, 0o644, True), (NOBODY, 0o600, True), (0, 0o600, False), (0, 0o640, False)]
)
@pytest.mark.parametrize("is_linked", [False, True])
def test_the_service_shows_only_source_that_the_jobs_owner_could_read(rig, public, owner, mode, is_shown, is_linked):
    (source := public / "secret.c").write_text("the only line\n")
    os.chown(source, owner, owner)
    source.chmod(mode)
    if is_linked:
        (source := public / "link.c").symlink_to("secret.c")
    report = json.loads((ROOT / "tests/formats/1/busy/reports.json").read_text()).values()
    report = next(one for one in report if one["findings"] and "kernel" not in one)
    report["job"] |= {"id": "7", "user": "nobody"}
    report["findings"][0]["cause"] |= {"file": str(source), "line": 1}
    (folder := rig.folder / "state/reports/nobody").mkdir(parents=True)
    (folder / "7~~0000000000000007.json").write_text(json.dumps(report) + "\n")
    sources = Service(rig, "--state", "state", collector=False).web.text("/api/v1/sources/7")
    assert ("the only line" in sources) == is_shown


@pytest.mark.parametrize("mischief", ["scribble", "flood"])
def test_a_corrupt_or_flooding_ring_starves_no_other_job(rig, mischief):
    service = Service(rig)
    service.start_job(scenario("vandal", 1, mischief), SLURM_JOB_ID="1")
    rig.hear("at work")
    service.start_job(scenario("late_sender", 2, 20), SLURM_JOB_ID="2").finish()
    report = service.web.final_report(service.web.job_id("2."))
    assert_nothing_lost(report)
    assert report["traffic"]["messages"] == 20
    assert (service.collector.poll(), service.aggregator.poll()) == (None, None)


@pytest.mark.slow
def test_a_scrape_of_100_large_jobs_stays_under_20000_series(rig):
    service = Service(rig, collector=False)
    for first in range(0, 100, 4):
        for generator in [
            start_load(service, "stencil:0.1", id=number, ranks=4096, nodes=1) for number in range(first, first + 4)
        ]:
            generator.finish()
    until(lambda: service.web.series('waitline_jobs{state="finished"}') == 100, pause=1)
    series = [line for line in service.web.text("/metrics").splitlines() if not line.startswith("#")]
    print(len(series), "series")
    assert 15_000 < len(series) < 20_000


def test_a_collector_with_the_wrong_key_of_the_aggregators_is_logged(rig):
    for name in ("head", "other"):
        rig.start([WAITLINE, "keygen", name]).finish()
    service = Service(rig, "--key", "head", collector=False)
    service.start_collector(service.socket, "--key", "head", "--aggregator-key", "other.pub")
    until(lambda: "expects another key of the aggregators" in service.aggregator.err, seconds=10)
    until(lambda: service.web.series('waitline_frames_refused_total{reason="unknown_key"}') > 0)


LISTEN_AS_NOBODY = """import os, socket, sys
os.setuid(65534)
with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
    listener.bind("\\0" + sys.argv[1])
    listener.listen()
    print("listening", flush=True)
    print(len(socket.recv_fds(listener.accept()[0], 99, 1)[1]), "rings")"""


@pytest.mark.skipif(os.geteuid() != 0, reason="it needs to become another user")
def test_nobody_gets_no_ring(rig):
    service = Service(rig, collector=False)
    impostor = rig.start(["/usr/bin/python3", "-c", LISTEN_AS_NOBODY, service.socket])
    until(lambda: impostor.out)
    service.start_job(scenario("late_sender", 2, 1)).finish()
    assert impostor.finish().out.endswith("0 rings\n")


def test_a_rank_in_a_rootless_container_is_watched_though_root_is_nobody_there(rig, public):
    service = Service(rig)
    user = ["setpriv", "--reuid", NOBODY, "--regid", NOBODY, "--clear-groups", "env", "-C", public, f"HOME={public}"]
    preload = f"LD_PRELOAD={public}/lib/waitline/libwaitline-probe.so"
    job = [
        "unshare",
        "--user",
        "--map-root-user",
        "env",
        preload,
        # It takes itself for root, and so would pick the names of root's files.
        f"OMPI_MCA_orte_tmpdir_base={public}",
        f"OMPI_MCA_btl_vader_backing_directory={public}",
        *mpirun(2, "./late_sender", 3),
    ]
    rig.start([*user, *job], {"WAITLINE_SOCKET": service.socket}).finish()
    report = service.web.final_report()
    assert_nothing_lost(report)
    assert (report["job"]["user"], report["traffic"]["messages"]) == ("nobody", 3)
