"""The memory of hosts: their names, and whom they talked to by the hour."""
