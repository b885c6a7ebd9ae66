"""Optional tools: a test skips where one is absent, except in CI, which must have them all."""

import importlib
import importlib.util
import os
import shutil

import pytest


def lacking(what):
    if os.environ.get("CI"):
        pytest.fail(f"CI needs {what}")
    pytest.skip(f"needs {what}")


def need(module):
    if importlib.util.find_spec(module) is None:
        lacking(f"the package {module}")
    return importlib.import_module(module)


def need_program(name):
    return shutil.which(name) or lacking(f"the program {name}")
