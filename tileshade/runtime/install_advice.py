"""What to tell someone whose machine has no Vulkan."""

import shutil
import sys

# The first package manager on the PATH wins. Termux has an `apt-get` too, so its `pkg` comes first.
_COMMANDS = {
    "termux-info": "pkg install vulkan-loader-android",
    "apt-get": "sudo apt-get install libvulkan1 mesa-vulkan-drivers",
    "dnf": "sudo dnf install vulkan-loader mesa-vulkan-drivers",
    "pacman": "sudo pacman -S vulkan-icd-loader vulkan-swrast",
    "brew": "brew install vulkan-loader molten-vk",
}


def install_advice() -> str:
    for program, command in _COMMANDS.items():
        if shutil.which(program):
            return f"install one with `{command}`"
    if sys.platform == "win32":
        return "install your graphics card's driver"
    return "install the Vulkan loader and your GPU's driver, or Mesa's lavapipe for the CPU"
