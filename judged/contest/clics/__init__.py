"""The CLICS formats that other contest tools speak: the event feed, the scoreboard, and ranking a feed."""
