"""The parts of `burnish.measure`."""
