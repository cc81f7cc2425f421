problem_format_version: 2025-09
name: Divisor
uuid: 6a298e52-bba5-4684-bf4e-0b61c64f622a
license: cc0
rights_owner: The judge project
limits:
  time_limit: 1
  memory: 256
