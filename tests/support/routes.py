"""Routes from the apps themselves, so that a new one is tested without being listed."""

import re
from pathlib import Path

from attrs import fields

from roost.state.sign_ins import SignIns
from roost.web.door import Door
from roost.web.opentool import Gate
from roost.web.opentool.app import opentool_app
from roost.web.rho import Services, rho_app


def door():
    return Door("key", SignIns(Path("/no/such/file"), "key"))


def rho_app_with(**services):
    return rho_app(door(), Services(**{f.name: services.get(f.name) for f in fields(Services)}))


APPS = {
    "rho": rho_app_with,
    "opentool": lambda: opentool_app(door(), "", Gate(None, None), None, None, None, None),
}


def routes_of(api):
    return [
        (method, re.sub("<.*?>", "t", rule.rule))
        for rule in APPS[api]().url_map.iter_rules()
        for method in rule.methods
    ]
