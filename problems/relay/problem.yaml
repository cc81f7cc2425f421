problem_format_version: 2025-09
type: multi-pass
name: Relay
uuid: 756cff52-dfff-431b-bea8-86b18771dc7b
license: cc0
rights_owner: The judge project
limits:
  time_limit: 1
  memory: 256
