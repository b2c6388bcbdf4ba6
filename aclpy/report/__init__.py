"""Proving a device: stages of jobs that run in child processes, and the Markdown that they write as they go."""
