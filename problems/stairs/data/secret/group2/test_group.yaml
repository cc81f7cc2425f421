max_score: 30
require_pass: secret/group1
