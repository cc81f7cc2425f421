# Tests that are made by a command. `judge check` makes them by itself, and `judge generate` writes them to data/.
solution: /submissions/accepted/solution.py  # writes the answers
data:
  secret:
    data:
      random:
        data:
          - small: {generate: "random_list.py 5 10 {seed}", count: 3}
          - large: random_list.py 1000 1000000000 {seed}
