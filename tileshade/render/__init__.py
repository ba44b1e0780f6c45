"""From a scene to a frame: what goes to the device, and what comes back."""
