"""What to give up after a refusal, and in which order.

What a session's history loses stays lost, but the next prompt has the pool's functions again. So
those go first, unless the provider has said what it objects to.
"""

from ..errors import Objection, RequestRefused
from .context import Context
from .toolbox import Toolbox


def concede(refusal: RequestRefused, toolbox: Toolbox, context: Context) -> bool:
    """Whether it is worth asking again."""
    pooled, objection = toolbox.pooled, refusal.objection
    if pooled is None:
        return context.concede(objection) or context.guess(objection)
    if objection is Objection.LENGTH:
        if pooled.take_less_room(unless_below=context.size() // 4):
            return True
    elif pooled.drop_blamed(str(refusal), toolbox.offered):
        return True
    if not context.concede(objection):
        if pooled.guess(schemas_first=objection in (Objection.FUNCTIONS, Objection.OTHER)):
            return True
        if not context.guess(objection):
            return False
    pooled.take_back_guesses()
    return True
