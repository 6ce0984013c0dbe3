"""Every input becomes one checked `Source`, whose summaries everything above shares."""
