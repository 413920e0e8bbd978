"""Connections between the processes of one user, and never on the network."""

import sys

if sys.platform == "win32":
    from pytf.base.system.named_pipes import Listener, connect
else:
    from pytf.base.system.unix_sockets import Listener, connect

__all__ = ["Listener", "connect"]
