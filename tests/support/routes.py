"""Routes from the apps themselves, so that a new one is tested without being listed."""

import re

from attrs import fields

from roost.web.door import Door
from roost.web.opentool import Gate, opentool_app
from roost.web.rho import Services, rho_app


def rho_app_with(**services):
    return rho_app(
        Door("key"), Services(**{f.name: services.get(f.name) for f in fields(Services)})
    )


APPS = {
    "rho": rho_app_with,
    "opentool": lambda: opentool_app(Door("key"), "", Gate(None, None), None, None, None, None),
}


def routes_of(api):
    return [
        (method, re.sub("<.*?>", "t", rule.rule))
        for rule in APPS[api]().url_map.iter_rules()
        for method in rule.methods
    ]
