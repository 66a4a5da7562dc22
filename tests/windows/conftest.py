import sys

# These tests are about Windows itself. wine.sh runs them from Linux.
collect_ignore = [] if sys.platform == "win32" else ["test_windows.py"]
