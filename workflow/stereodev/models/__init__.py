"""Model architectures, wrappers for trained models and the registry of model kinds."""
