import os

import pytest

from pitchspot import machine
from pitchspot.inference.hardware import usable_cores

V1 = "4:memory:/a\n1:cpu,cpuacct:/docker/1f\n0::/"


@pytest.mark.parametrize(
    ("groups", "files", "quota"),
    [
        ("0::/", {"cpu.max": "200000 100000\n"}, 2),
        ("0::/", {"cpu.max": "50000 100000\n"}, 1),
        ("0::/", {"cpu.max": "max 100000\n"}, None),
        ("0::/pod/job", {"pod/job/cpu.max": "800000 100000", "pod/cpu.max": "250000 100000"}, 3),
        (V1, {"cpu,cpuacct/cpu.cfs_quota_us": "400000\n", "cpu,cpuacct/cpu.cfs_period_us": "100000\n"}, 4),
        (V1, {"cpu,cpuacct/cpu.cfs_quota_us": "-1\n", "cpu,cpuacct/cpu.cfs_period_us": "100000\n"}, None),
    ],
)
def test_a_container_s_quota_is_read(tmp_path, groups, files, quota):
    assert machine.core_quota(tmp_path) is None
    named = {"proc/self/cgroup": groups} | {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in named.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert machine.core_quota(tmp_path) == quota


@pytest.mark.parametrize(("quota", "cores"), [(2, 2), (None, 64), (100, 64)])
def test_the_cores_follow_the_quota(monkeypatch, quota, cores):
    monkeypatch.delenv("OMP_NUM_THREADS")
    monkeypatch.setattr(machine.os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(machine, "core_quota", lambda: quota)
    assert usable_cores() == cores


@pytest.mark.parametrize(
    ("given", "spins"), [({}, "3000"), ({"GOMP_SPINCOUNT": "7"}, "7"), ({"OMP_WAIT_POLICY": "ACTIVE"}, None)]
)
def test_threads_spin_briefly_unless_the_user_has_chosen(monkeypatch, given, spins):
    monkeypatch.setattr(os, "environ", dict(given))
    machine.limit_spinning()
    assert os.environ.get("GOMP_SPINCOUNT") == spins
