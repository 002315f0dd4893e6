"""The types of the extension module, in a file for each part of the bindings."""

from tabsight._core._cluster_explain import *
from tabsight._core._complexity import *
from tabsight._core._difficulty import *
from tabsight._core._forest import *
from tabsight._core._mi import *
from tabsight._core._model import *
from tabsight._core._overview import *
from tabsight._core._policy import *
from tabsight._core._rules import *
from tabsight._core._table import *

__version__: str

def available_cores() -> int: ...
