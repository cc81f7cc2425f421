"""The pages, and the TCP port that serves them beside the API.

`listener` owns the port and `app` lets a request in. Each module of `pages` has a table `ROUTES`, whose
handlers ask `judged.daemon` exactly what the API's handlers ask it, and hand the answer to a template. What
is live arrives as HTML from the same templates, so the script in `static` knows nothing of judging.
"""
