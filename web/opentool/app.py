from quart import Blueprint

from ...actors.build import Builder
from ...actors.pull import Puller
from ...actors.tool import ToolPool
from ...state.artifacts.catalog import Catalog
from ..app import App
from ..door import Door
from .failures import render_failure
from .functions import function_routes
from .gate import Gate
from .jobs import job_routes
from .manage import manage_routes
from .servers import server_routes
from .starts import start_routes
from .tools import tool_routes
from .views import Views

MAX_BODY_SIZE = 32 * 1024 * 1024  # A call's arguments may hold a file or an image.


def opentool_app(
    door: Door,
    prefix: str,
    gate: Gate,
    catalog: Catalog,
    pool: ToolPool,
    builder: Builder,
    puller: Puller,
) -> App:
    views = Views(catalog, pool)
    api = Blueprint("opentool", __name__, url_prefix=prefix)
    api.register_blueprint(manage_routes(gate))
    api.register_blueprint(server_routes(gate, views))
    api.register_blueprint(job_routes(gate, views, builder, puller))
    api.register_blueprint(tool_routes(gate, views))
    api.register_blueprint(start_routes(gate, views))
    api.register_blueprint(function_routes(gate, pool))

    app = App("opentool", door, unknown_routes=gate.own_user, max_body_size=MAX_BODY_SIZE)
    app.json.sort_keys = False  # type: ignore[attr-defined]  # A tool's own order may matter.
    app.register_error_handler(Exception, render_failure)
    app.register_blueprint(api)
    return app
