"""Joins stimuli, models and an experiment into `Harness.measure(case)`."""
