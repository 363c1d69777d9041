"""One typed function for each command. `cleanlab_cs` re-exports them."""
