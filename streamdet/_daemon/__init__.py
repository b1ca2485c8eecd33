"""The daemon round the engine: plugins, config, readers, the refit worker and signals."""
