"""Where bytes live: on disk, inside a container, or behind a URL."""
