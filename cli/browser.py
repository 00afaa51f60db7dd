"""`roost open`."""

import os
import sys
import webbrowser

from ..state.sign_ins import CODE_LIFETIME, link
from .client import connect
from .errors import CommandError
from .terminal import tell


def open_dashboard(*, print_only: bool, remote: bool) -> None:
    with connect() as client:
        url = client.daemon.tls_url if remote else client.daemon.url
        if url is None:
            raise CommandError("the daemon listens only on loopback; give it a [tls] table")
        # Other users can read the browser's command line, so that code is of no use to them.
        if not (print_only or remote) and _has_a_desktop():
            if webbrowser.open(link(url, client.sign_in_code(own_user=True))):
                return tell(f"Opened {url} in your browser.")
            tell("No browser would open.")
        print(link(url, client.sign_in_code()))
    return tell(f"The link signs one browser in, within {CODE_LIFETIME // 60} minutes.")


def _has_a_desktop() -> bool:
    """Without one, Python would start a text browser, which cannot run the page."""
    return sys.platform == "darwin" or any(
        map(os.environ.get, ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY"))
    )
