"""Imports a grader and calls it for each request."""

from __future__ import annotations

import importlib.util
import inspect
import json
import os
import sys
import traceback
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from ._channel import Channel, GraderError

RequestHandler = Callable[[dict[str, Any]], Any]
MAX_TRACEBACK_LENGTH = 4000
READY_CHECK_KEY = ""


def import_function(config: dict[str, Any]) -> Any:
    """Imports `config["file"]` under its module name, and returns its attribute `config["functionName"]`."""
    path = Path(config["file"]).absolute()
    roots = [os.path.abspath(root) for root in config["importRoots"]]
    sys.path[:1] = roots
    module_name = ".".join(path.relative_to(roots[0]).with_suffix("").parts)
    spec = importlib.util.spec_from_file_location(module_name, path)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    sys.modules.setdefault(module_name, module)
    spec.loader.exec_module(module)
    function = getattr(module, config["functionName"], None)
    if not callable(function):
        sys.exit(f"{path.name} has no function {config['functionName']}")
    return function


@cache
def get_event_loop() -> Any:
    import asyncio

    return asyncio.new_event_loop()


def create_function_handler(function: Callable[..., Any]) -> RequestHandler:
    parameters = inspect.signature(function).parameters
    has_kwargs = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())

    def call_function(request: dict[str, Any]) -> Any:
        options, inputs = request["options"], {name: Path(path) for name, path in request["inputs"].items()}
        groups = {name: value for name, value in (("options", options), ("inputs", inputs)) if name in parameters}
        arguments = {name: value for name, value in {**options, **inputs}.items() if has_kwargs or name in parameters}
        return function(request["run"], **arguments, **groups)

    return call_function


def to_verdict(result: Any) -> dict[str, Any]:
    if isinstance(result, dict):
        return result
    # The type of a NumPy comparison is not a subclass of bool.
    if type(result).__name__ in ("bool", "bool_"):
        return {"outcome": "pass" if result else "fail"}
    raise GraderError("not-a-verdict", f"The function returned {result!r:.200}, expected a bool or a verdict dict.")


def format_traceback(error: BaseException) -> str:
    """Returns the exception's message, then its traceback without the frames of this package and of asyncio."""
    frames = traceback.extract_tb(error.__traceback__)
    internal_directories = (os.path.dirname(__file__), os.path.join(os.path.dirname(os.__file__), "asyncio"))
    user_frames = [frame for frame in frames if os.path.dirname(frame.filename) not in internal_directories]
    stack = "".join(traceback.format_list(user_frames))[-MAX_TRACEBACK_LENGTH:]
    return f"{type(error).__name__}: {str(error)[:MAX_TRACEBACK_LENGTH]}\n{stack}".rstrip()


def serve_grader() -> None:
    config = json.loads(sys.argv.pop())
    channel = Channel()
    try:
        if config["isInspect"]:
            from ._dependencies import import_framework

            # On Windows, creating an event loop opens a connection, which the adapter would refuse.
            get_event_loop()
            adapter = import_framework(config["packageNames"]).InspectAdapter(channel)
            handle_request = adapter.create_handler(import_function(config))
        else:
            handle_request = create_function_handler(import_function(config))
    except Exception as error:
        message, _, stack = format_traceback(error).partition("\n")
        # Only the end of standard error is reported, so the message is last.
        sys.exit(f"{stack}\n{message}")
    for request in iter(channel.read_message, None):
        try:
            result = {"outcome": "skip"} if request["key"] == READY_CHECK_KEY else handle_request(request)
            if inspect.isawaitable(result):
                result = get_event_loop().run_until_complete(result)
            channel.write_message({**to_verdict(result), "key": request["key"]})
        except Exception as error:
            label, reason = (error.label, str(error)) if isinstance(error, GraderError) else ("threw", None)
            verdict = {"outcome": "error", "label": label, "reason": reason or format_traceback(error), "retry": True}
            channel.write_message({**verdict, "key": request["key"]})
