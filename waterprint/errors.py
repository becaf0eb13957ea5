"""The one exception that stands for a user's mistake."""


class WaterprintError(ValueError):
    """Input that cannot be used. The message names the cause and, where there is one, the cure."""
