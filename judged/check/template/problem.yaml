problem_format_version: 2025-09
name: $title
uuid: $uuid
limits:
  time_limit: 1  # seconds; without it, the limit follows from the solutions' times
  memory: 256  # MiB
