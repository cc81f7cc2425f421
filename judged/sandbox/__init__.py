from judged.sandbox.command import (
    MIB,
    PROGRAM,
    SUPPORT,
    WORK,
    Command,
    Content,
    Conversation,
    Limits,
    Outcome,
)

__all__ = ["MIB", "PROGRAM", "SUPPORT", "WORK", "Command", "Content", "Conversation", "Limits", "Outcome"]
