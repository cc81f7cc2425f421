"""HTTP. Each module has a table `ROUTES`; `app` serves the tables and `server` runs the whole daemon.

Handlers only translate. What they do lives in `judged.daemon`, where pages can use it too.
"""
