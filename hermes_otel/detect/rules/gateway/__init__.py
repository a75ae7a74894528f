"""Rules about the gateway, its platforms and its replies."""
