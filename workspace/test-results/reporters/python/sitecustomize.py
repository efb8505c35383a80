# Every Python process of a check imports this file at startup, so its syntax must suit every version of Python.
import os
import sys


def start():
    folder = os.path.dirname(os.path.abspath(__file__))
    if sys.version_info >= (3, 6):
        try:
            __import__("ralph_reporter").install()
        except Exception:
            pass
    # Step aside for the sitecustomize module that this file hides, if there is one.
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != folder]
    this = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if "sitecustomize" not in str(error):
            raise
    finally:
        sys.modules.setdefault("sitecustomize", this)


start()
