"""OTLP requests as bytes. This loads protobuf and the SDK, so it is imported only to export."""
