"""The JSON API. A handler parses the request, calls one service and returns its answer."""
