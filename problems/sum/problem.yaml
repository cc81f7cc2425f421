problem_format_version: 2025-09
name: Sum
uuid: f94e88c7-210b-4b5c-9ac6-391648e03cb5
license: cc0
rights_owner: The judge project
limits:
  time_limit: 1
  memory: 128
