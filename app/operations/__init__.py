"""Running a live league: its processes, alerts, backups and checks."""
