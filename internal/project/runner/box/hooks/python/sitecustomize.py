"""Shows the plugin to pytest and to no other program, such as pip."""
import os
import sys

_here = os.path.dirname(os.path.abspath(__file__))
_plugin = os.path.join(os.path.dirname(_here), "pytest")


class _Watcher(object):
    def find_spec(self, name, path=None, target=None):
        if name == "_pytest" and _plugin not in sys.path:
            sys.path.append(_plugin)

    def invalidate_caches(self):
        pass


if sys.version_info >= (3, 6):
    sys.meta_path.insert(0, _Watcher())

# Load the module that this one hides.
sys.path[:] = [entry for entry in sys.path if entry != _here]
_self = sys.modules.pop("sitecustomize")
try:
    import sitecustomize  # noqa: F401
except ImportError:
    sys.modules["sitecustomize"] = _self
