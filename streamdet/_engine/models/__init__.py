"""The window, the detectors that are fitted on it, and the fusion of their ranks."""
