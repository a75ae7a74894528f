"""What every outgoing connection shares: the HTTP client, the proxy rule, retries and threads."""
