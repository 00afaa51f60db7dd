from attrs import frozen

from ...actors.generation import Approvals
from ...actors.session import Sessions
from ...actors.tool import ToolPool
from ..access import key_holder
from ..app import App
from .approvals import approval_routes
from .chat import chat_routes
from .failures import render_failure
from .messages import message_routes
from .openapi import openapi_routes
from .sessions import session_routes
from .system import system_routes
from .tools import tool_routes

MAX_BODY_SIZE = 1024 * 1024


@frozen
class Services:
    sessions: Sessions
    approvals: Approvals
    tools: ToolPool


def rho_app(key: str, services: Services) -> App:
    app = App(__name__, key, unknown_routes=key_holder, max_body_size=MAX_BODY_SIZE)
    app.register_error_handler(Exception, render_failure)
    for routes in (
        system_routes(services.sessions),
        chat_routes(services.sessions),
        approval_routes(services.approvals),
        session_routes(services.sessions),
        message_routes(services.sessions),
        tool_routes(services.tools),
        openapi_routes(app),
    ):
        app.register_blueprint(routes)
    return app
