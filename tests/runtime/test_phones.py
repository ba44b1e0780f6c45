"""Android, simulated: its loader's name and place, and short submissions."""

import ctypes
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import tileshade as ts
from tests.support import FRONT, need, python, scene_of
from tileshade.raster.scheduling import Pace
from tileshade.runtime import pacing
from tileshade.runtime.connection import Connection

pytestmark = pytest.mark.any_device


@pytest.fixture
def real_loader():
    need(Path("/proc/self/maps").exists(), "Linux")
    ctypes.CDLL("libvulkan.so.1")
    return re.search(r"/\S*/libvulkan\.so\S*", Path("/proc/self/maps").read_text())[0]


def android(folder, **files):
    """Termux's libraries are in `lib`, and the system's in `lib64`. An empty file hides the machine's own."""
    for name in ("lib/libvulkan.so.1", "lib/libvulkan.so", "lib64/libvulkan.so"):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).touch()
    for name, source in files.items():
        shutil.copy(source, folder / name / "libvulkan.so")
    return {"ANDROID_ROOT": str(folder), "LD_LIBRARY_PATH": str(folder / "lib")}


def test_a_loader_named_only_libvulkan_so_renders(tmp_path, real_loader):
    report = python("-m", "tileshade", "doctor", **android(tmp_path, lib=real_loader)).stdout
    assert re.search(r"loader +libvulkan\.so\n", report) and "test render  correct" in report


def test_the_phones_own_driver_comes_before_a_cpu(tmp_path, real_loader):
    script = """
from tileshade.runtime import adapters, api
adapters._is_gpu = lambda handle: "lib64" in api.vk.loader
print(adapters.loader_in_use())"""
    environment = android(tmp_path, lib=real_loader, lib64=real_loader)
    assert python("-c", script, **environment).stdout.strip() == f"{tmp_path}/lib64/libvulkan.so"


def test_doctor_says_what_to_install_and_takes_an_override(tmp_path, real_loader):
    report = python("-m", "tileshade", "doctor", **android(tmp_path)).stdout
    assert "no Vulkan loader was found" in report and "pkg install vulkan-loader-android" in report
    for chosen, expected in ((real_loader, "test render  correct"), ("missing.so", "names no Vulkan loader")):
        assert (
            expected in python("-m", "tileshade", "doctor", TILESHADE_VULKAN_LOADER=chosen, **android(tmp_path)).stdout
        )


def test_a_watchdog_gets_a_first_frame_in_bands_and_one_dispatch_at_a_time(device, monkeypatch):
    scene = scene_of(ts.Mesh.torus(), ts.shaders.unlit)
    expected, sizes, execute = ts.Renderer(1024, 1024).render(scene, FRONT).color, [], Connection.execute
    monkeypatch.setattr(
        Connection, "execute", lambda self, buffers, kept: (sizes.append(len(buffers)), execute(self, buffers, kept))
    )
    with ts.Device(replace(device.info, has_watchdog=True)) as phone:
        frame = ts.Renderer(1024, 1024, device=phone).render(scene, FRONT, stats=True)
    assert frame.stats.triangles == 4 * scene.triangle_count and sizes[:8] == [1] * 8
    assert np.array_equal(frame.color, expected)


def test_quick_dispatches_share_a_submission_until_they_slow_down(monkeypatch):
    class Clocked:
        now, costs, groups = 0.0, {"a": 0.001, "b": 0.001, "c": 0.5}, []

        def execute(self, buffers, kept):
            self.now += sum(map(self.costs.get, buffers))
            self.groups.append("".join(buffers))

    connection, segments = Clocked(), list(map(pacing.Segment, "abc"))
    monkeypatch.setattr(pacing, "perf_counter", lambda: connection.now)
    for cost in (0.001, 0.001, 0.3, 0.3):
        connection.costs["b"] = cost
        pacing.submit_in_turns(connection, segments, None)
    assert connection.groups == [*"abc", "ab", "c", "ab", "c", *"abc"]


def test_bands_shrink_for_a_slow_shader_and_grow_for_a_quick_one():
    for seconds_a_sample, expected in ((1e-5, 1 << 12), (1e-6, 1 << 16), (1e-9, 1 << 22)):
        pace = Pace()
        for _ in range(8):
            samples = pace.next_frame()
            pace.saw(samples * seconds_a_sample, is_whole=samples >= 1 << 22)
        assert samples == expected
