"""Any input becomes one checked `Sample`, whose summaries everything above shares."""
