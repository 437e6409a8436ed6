"""The configuration file, the environment, and `waitline doctor`."""

import re

import pytest

from rig import ROOT, WAITLINE, Service, forbidding, until


def json_file_with(rig, text, *flags, **environment):
    (rig.folder / "w.toml").write_bytes(text)
    rig.start([WAITLINE, "run", "--config", "w.toml", *flags, "--", "true"], environment).finish()
    return [file.stem for file in rig.folder.glob("*.json")]


@pytest.mark.parametrize(
    ("flags", "environment", "wanted"),
    [
        ((), {}, "table"),
        ((), {"WAITLINE_JSON": "variable.json"}, "variable"),
        (("--json", "flag.json"), {"WAITLINE_JSON": "variable.json"}, "flag"),
    ],
)
def test_a_flag_overrides_the_environment_and_that_the_file(rig, flags, environment, wanted):
    assert json_file_with(rig, b'json = "top.json"\n[run]\njson = "table.json"\n', *flags, **environment) == [wanted]


def test_a_byte_order_mark_and_windows_line_ends_change_nothing(rig):
    assert json_file_with(rig, b'\xef\xbb\xbfjson = "top.json"\r\n\r\n[run]\r\n\tquiet = true # yes') == ["top"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[run]\n\nstall_after = 3", "w.toml:3: there is no key 'stall_after' in [run]; the nearest is 'stall-after'"),
        ("[colector]", "w.toml:1: there is no table [colector]; the nearest is [collector]"),
        ('[collector]\nlink = "1"', "and [aggregator] has it"),
        ("\naggregators = 0", "w.toml:2: aggregators: needs a whole number from 1 to 4096"),
        ('quiet = "no"', "w.toml:1: quiet needs true or false"),
        ('stall-after = "soon"', "w.toml:1: "),
        ('partition = "blocks"', "w.toml:1: partition"),
        ("quiet = true\nquiet = false", "w.toml:2: "),
    ],
)
def test_a_mistake_is_refused_with_its_place(rig, text, message):
    (rig.folder / "w.toml").write_text(text)
    assert message in rig.start([WAITLINE, "run", "--", "touch", "ran"], {"WAITLINE_CONFIG": "w.toml"}).finish(2).err
    assert not (rig.folder / "ran").exists()


def doctor(rig, *options, under=()):
    text = rig.start([*under, WAITLINE, "doctor", *options]).finish(None).out
    return {name: " ".join(rest.split()) for _, name, rest in re.findall(r"^(FAIL) +(\w+)(.*(?:\n .*)*)", text, re.M)}


def test_every_key_in_the_sample_file_is_valid(rig):
    (rig.folder / "w.toml").write_text(
        re.sub(r"^#(?=\w)", "", (ROOT / "systemd/waitline.toml").read_text(), flags=re.M)
    )
    assert "configuration" not in doctor(rig, "--config", "w.toml", "--aggregator", 1, "--socket", "waitline-none")


def test_the_doctor_finds_each_fault_and_says_how_to_mend_it(rig):
    for name in ("right", "wrong"):
        rig.start([WAITLINE, "keygen", name]).finish()
    service = Service(rig, "--key", "right", collector=False)
    service.start_collector(service.socket, "--key", "right")
    well = ("--socket", service.socket, "--key", "right")
    # Attaching depends on the machine.
    until(lambda: doctor(rig, *well).keys() <= {"attach"})
    assert "perf_event_paranoid" in doctor(rig, *well, under=forbidding("perf", "ptrace"))["sampling"]
    assert "ptrace_scope" in doctor(rig, *well, under=forbidding("ptrace"))["attach"]
    assert "module" in doctor(rig, *well, under=["env", "PATH=/nowhere"])["MPI"]

    service.start_collector(service.socket + "-wrong", "--key", "wrong")
    (rig.folder / "wrong").chmod(0o644)
    found = doctor(rig, "--socket", service.socket + "-wrong", "--key", "wrong")
    assert "'allow' folder" in found["aggregator"]
    assert "chmod" in found["keys"]

    (rig.folder / "w.toml").write_text("[aggregator]\nkeep-days = 0")
    found = doctor(rig, "--socket", "waitline-none", "--aggregator", 1, "--config", "w.toml")
    assert "w.toml:2" in found["configuration"]
    assert "waitline-collector" in found["collector"]
    assert "waitline-aggregator" in found["aggregator"]


def test_the_shell_completes_commands_and_their_options(rig):
    script = f'source {ROOT}/build/daemon/waitline.bash; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _waitline waitline "${{@: -1}}"; echo "${{COMPREPLY[*]}}"'
    complete = ["bash", "-c", script, "bash", "waitline"]
    assert rig.start([*complete, "rep"]).finish().out == "replay report\n"
    assert rig.start([*complete, "run", "--ot"]).finish().out == "--otf2\n"


def test_a_name_that_cannot_be_looked_up_is_a_failure_that_systemd_tries_again(rig):
    # Without a network, so that no name server is asked.
    if rig.start(["unshare", "--net", "true"]).finish(None).returncode != 0:
        pytest.skip("a network namespace needs root")
    (rig.folder / "waitline.toml").write_text('aggregator = "head.invalid"\n')
    for options in (["--config", "waitline.toml"], ["--aggregator", "head.invalid"]):
        assert "unknown host" in rig.start(["unshare", "--net", WAITLINE, "collector", *options]).finish(1).err


def test_the_doctor_asks_no_services_of_a_newcomer(rig):
    assert doctor(rig).keys() <= {"attach"}
