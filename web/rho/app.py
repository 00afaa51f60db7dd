from ...actors.session import Sessions
from ...actors.tool import ToolPool
from ..access import key_holder
from ..app import App
from ..tools import tool_routes
from .approvals import approval_routes
from .chat import chat_routes
from .failures import render_failure
from .sessions import session_routes
from .system import system_routes

MAX_BODY_SIZE = 1024 * 1024


def rho_app(key: str, sessions: Sessions, tools: ToolPool) -> App:
    app = App(__name__, key, unknown_routes=key_holder, max_body_size=MAX_BODY_SIZE)
    app.register_error_handler(Exception, render_failure)
    app.register_blueprint(system_routes(sessions))
    app.register_blueprint(chat_routes(sessions))
    app.register_blueprint(session_routes(sessions))
    app.register_blueprint(approval_routes(sessions))
    app.register_blueprint(tool_routes(tools))
    return app
