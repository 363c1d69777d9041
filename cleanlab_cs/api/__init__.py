"""The public functions, one for each command. They are imported from `cleanlab_cs` itself."""
