"""What the API and the pages share of HTTP: routes, requests, errors, proxies and streams."""
