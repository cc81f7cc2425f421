problem_format_version: 2025-09
type: scoring
name: Stairs
uuid: 952c48e5-7ae1-458c-a39a-01c600f40c92
license: cc0
rights_owner: The judge project
limits:
  time_limit: 1
  memory: 256
