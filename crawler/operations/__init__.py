"""What is done to a project outside a run: status, exports, schedules and mail."""
