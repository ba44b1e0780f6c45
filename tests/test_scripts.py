"""The set-up scripts, against stand-in package managers."""

import shutil
import subprocess

import pytest

from tests.support import ROOT

pytestmark = pytest.mark.any_device


def install_vulkan(tmp_path, *programs):
    for name in ("dirname", "env"):
        (tmp_path / name).symlink_to(shutil.which(name))
    for name, body in {"id": "echo 0", **{name: f'echo "ran {name} $*"' for name in programs}}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)
    command = [shutil.which("bash"), "-c", "source scripts/setup.sh; install_system vulkan Vulkan"]
    return subprocess.run(command, cwd=ROOT, env={"PATH": str(tmp_path)}, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("programs", "expected"),
    [
        (["apt-get"], "ran apt-get -qq install -y libvulkan1 mesa-vulkan-drivers"),
        (["dnf"], "ran dnf install -y vulkan-loader mesa-vulkan-drivers"),
        (["pacman"], "ran pacman -S --needed --noconfirm vulkan-icd-loader vulkan-swrast"),
        (["brew"], "ran brew install vulkan-loader molten-vk"),
        (["termux-info", "pkg", "apt-get"], "ran pkg install -y vulkan-loader-android"),
    ],
)
def test_it_says_what_it_installs_and_then_installs_it(tmp_path, programs, expected):
    lines = install_vulkan(tmp_path, *programs).stderr.splitlines()
    assert lines[0].startswith("tileshade: installing Vulkan")
    assert lines[-1] == expected


def test_without_a_package_manager_it_prints_what_to_install(tmp_path):
    done = install_vulkan(tmp_path)
    assert done.returncode == 1
    assert "libvulkan1 mesa-vulkan-drivers" in done.stderr
