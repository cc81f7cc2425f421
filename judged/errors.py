"""The two kinds of failure that reach a user, each as one line and an exit status."""


class InputError(Exception):
    """The user's arguments or files are wrong. Says what happened, where, and what to do next."""


class JudgeError(Exception):
    """The judge or its host failed. Never the contestant's fault, so never their verdict."""
