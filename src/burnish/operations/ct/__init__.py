"""The operations of `burnish.ct`."""
