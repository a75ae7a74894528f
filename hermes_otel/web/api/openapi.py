"""The API's description of itself."""

from importlib import resources

from hermes_otel.web.api.request import ApiRequest, ApiRoute, JsonObject


def describe(request: ApiRequest) -> JsonObject:
    import yaml  # only when it is asked for

    text = (resources.files("hermes_otel.web") / "openapi.yaml").read_text("utf-8")
    # A client that has fetched it is to call this server, whatever its address.
    return {**yaml.safe_load(text), "servers": [{"url": "/"}]}


ROUTES = (ApiRoute("/api/v1/openapi.json", describe, ()),)
