"""What an Estimator is told: its settings, modes and specs."""
