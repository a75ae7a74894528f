"""The sidecar as a service of the user: a systemd unit, or a launchd agent."""
