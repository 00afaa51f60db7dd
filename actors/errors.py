"""Everything this package raises on purpose. Each message is fit to show to a user."""


class ActorError(Exception):
    pass


class UnknownModel(ActorError):
    pass


class ModelUnavailable(ActorError):
    """No model is configured, or its key is missing."""


class AutonomyDenied(ActorError):
    pass


class NothingToCancel(ActorError):
    def __init__(self, session_id: str) -> None:
        super().__init__(f"session {session_id} has no generation to cancel")


class QueueFull(ActorError):
    """One session has too many prompts waiting."""


class Overloaded(ActorError):
    """The daemon has too many sessions working."""


class ProviderError(ActorError):
    pass


class ProviderBusy(ProviderError):
    """A failure that the same request may not meet again."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class RequestRefused(ProviderError):
    """The provider objects to what was sent, so a request with less in it might pass."""

    def __init__(self, message: str, *, too_long: bool) -> None:
        super().__init__(message)
        self.too_long = too_long


class UnknownTool(ActorError):
    pass


class ToolStartFailed(ActorError):
    pass
