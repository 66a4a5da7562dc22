"""Python runs this first in each of the daemon's processes, to apply a scenario's patches."""

import os
import pkgutil

for name in os.environ.get("CAMPAIGN_PATCHES", "").split():
    pkgutil.resolve_name(name)()
