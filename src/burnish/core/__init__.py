"""The data model and the contracts that every other floor builds on."""
