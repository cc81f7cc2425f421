problem_format_version: 2025-09
name: $title
uuid: $uuid
limits:
  # Without time_limit, in seconds, the limit follows from the accepted solutions.
  memory: 256
