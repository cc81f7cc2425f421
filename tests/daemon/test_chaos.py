from tests.daemon.chaos import chaos


def test_random_kills_lose_and_duplicate_nothing():
    chaos(submissions=30, kills=5, seed=3)
