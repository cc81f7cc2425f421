"""The pages. A handler reads the request, calls the services that the API calls, and fills in a template.

What is live arrives as HTML from the same templates, so the scripts in `static` know nothing of judging.
"""
