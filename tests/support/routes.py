"""Routes from the apps themselves, so that a new one is tested without being listed."""

import re

from roost.web.opentool import Gate, opentool_app
from roost.web.rho import rho_app

APPS = {
    "rho": lambda: rho_app("key", None, None),
    "opentool": lambda: opentool_app("key", "", Gate(None, None), None, None, None, None),
}


def routes_of(api):
    return [
        (method, re.sub("<.*?>", "t", rule.rule))
        for rule in APPS[api]().url_map.iter_rules()
        for method in rule.methods
    ]
