problem_format_version: 2025-09
type: interactive
name: Guess
uuid: eaf3e2e2-5d71-45ed-a501-b38d32e64849
license: cc0
rights_owner: The judge project
limits:
  time_limit: 1
  memory: 256
