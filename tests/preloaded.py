"""What the fork server imports, once, for every process that a test starts through it."""

import gc
import importlib
import pkgutil

import cleanlab_cs.pipeline

gc.disable()  # Searching for garbage takes a quarter of the time of these imports.
for name in ("cleanlab_cs.commands", "cleanlab_cs.api.audit", "torch.distributed.run"):
    importlib.import_module(name)
for module in pkgutil.iter_modules(cleanlab_cs.pipeline.__path__, "cleanlab_cs.pipeline."):
    importlib.import_module(module.name)
gc.freeze()
gc.enable()
