"""The former name of `JudgingOptions`, until its users have moved."""

from judged.judging.results import JudgingOptions

Options = JudgingOptions
