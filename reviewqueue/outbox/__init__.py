"""Events for the platform: the feed that it reads and the webhooks that it is sent."""
