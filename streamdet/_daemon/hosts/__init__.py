"""What records tell of hosts: their names, and their contacts."""
