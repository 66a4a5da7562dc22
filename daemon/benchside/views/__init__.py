"""What to show of a stream, chosen from its layout. The dashboard and the report both draw it."""

from benchside.views.choose import view
from benchside.views.parts import Part, RunData
from benchside.views.stored import stored_run

__all__ = ["Part", "RunData", "stored_run", "view"]
