import sys

from numba.core.dispatcher import Dispatcher


def compiled_so_far(package):
    """The names and signatures of the package's loops that this process has compiled, or loaded from the cache."""
    modules = [module for name, module in sys.modules.items() if name.startswith(package)]
    loops = [each for module in modules for each in vars(module).values() if isinstance(each, Dispatcher)]
    return {(loop.__name__, signature) for loop in loops for signature in loop.signatures}
