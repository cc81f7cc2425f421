problem_format_version: 2025-09
name: Mean
uuid: 0ec84f12-149b-4a55-8610-53267d7b2506
license: cc0
rights_owner: The judge project
limits:
  time_limit: 1
  memory: 256
languages: [c, python3]
