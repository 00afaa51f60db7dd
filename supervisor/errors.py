"""Everything this package raises on purpose."""


class SupervisorError(Exception):
    pass


class NotRunning(SupervisorError):
    """The actor or supervisor has stopped, or stopped before it could answer."""


class MailboxFull(SupervisorError):
    """The actor already holds as much work as it may."""


class ChildFailed(SupervisorError):
    """A foreseen failure. The message is the whole story, so no traceback is logged."""


class ChildGaveUp(ChildFailed):
    """A failure after which the child is not restarted, whatever its policy."""


class SpawnFailed(ChildFailed):
    """The OS would not start a program."""
