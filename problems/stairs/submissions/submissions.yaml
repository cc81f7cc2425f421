time_limit_exceeded/loop.c:
  score: 50
wrong_answer/no_modulo.c:
  score: 20
