"""From a backbone and images to features: the engines that run it, and the cache."""
