"""A file of outside attackers, for a firewall or a web server to shut out."""
