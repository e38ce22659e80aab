"""Prints the declarations of the grader in `FILE [NAME]` as JSON. It parses the code and does not execute it."""

from __future__ import annotations

import ast
import json
import os
import sys
from collections.abc import Iterator
from contextlib import suppress

INSPECT_DECORATORS = ("scorer", "scanner")
JSON_TYPES = {
    "str": "string",
    "int": "integer",
    "float": "number",
    "bool": "boolean",
    "list": "array",
    "dict": "object",
}
FUNCTION_NODES = (ast.FunctionDef, ast.AsyncFunctionDef)


def find_import_roots(path: str) -> list[str]:
    """Returns the directory of `path`, preceded by the parent of its top-level package if it is in one."""
    root = directory = os.path.dirname(path)
    while os.path.isfile(os.path.join(root, "__init__.py")) and root != os.path.dirname(root):
        root = os.path.dirname(root)
    return list(dict.fromkeys([root, directory]))


def find_module_files(roots: list[str], module_name: str) -> Iterator[str]:
    """Yields the files under `roots` that importing `module_name` executes."""
    for path in roots:
        for part in module_name.split("."):
            path = os.path.join(path, part)
            yield from filter(os.path.isfile, [os.path.join(path, "__init__.py"), f"{path}.py"])


def parse_local_modules(entry_path: str, roots: list[str]) -> tuple[dict[str, ast.Module], set[str]]:
    """Returns the syntax trees of `entry_path` and its local imports by path, and the top-level names imported."""
    modules: dict[str, ast.Module] = {}
    package_names: set[str] = set()
    pending_paths = [entry_path]
    while pending_paths:
        path = pending_paths.pop()
        if path in modules:
            continue
        with open(path, "rb") as file:
            modules[path] = ast.parse(file.read(), path)
        for node in ast.walk(modules[path]):
            if not isinstance(node, (ast.Import, ast.ImportFrom)):
                continue
            level, parent = getattr(node, "level", 0), getattr(node, "module", None)
            search_roots = [os.path.normpath(os.path.join(path, *[".."] * level))] if level else roots
            for alias in node.names:
                module_name = f"{parent}.{alias.name}" if parent else alias.name
                pending_paths.extend(find_module_files(search_roots, module_name))
                if not level:
                    package_names.add(module_name.partition(".")[0])
    return modules, package_names


def find_definition(
    path: str, name: str, roots: list[str], visited: set[tuple[str, str]]
) -> ast.FunctionDef | ast.AsyncFunctionDef | None:
    """Returns the function that `name` is in the module at `path`. It follows `from` imports under `roots`."""
    if (path, name) in visited:
        return None
    visited.add((path, name))
    with open(path, "rb") as file:
        module = ast.parse(file.read(), path)
    for node in reversed(module.body):
        if isinstance(node, FUNCTION_NODES) and node.name == name:
            return node
        if not isinstance(node, ast.ImportFrom):
            continue
        search_roots = [os.path.normpath(os.path.join(path, *[".."] * node.level))] if node.level else roots
        for alias in (alias for alias in node.names if (alias.asname or alias.name) in (name, "*")):
            for module_path in reversed(list(find_module_files(search_roots, node.module or ""))):
                definition = find_definition(module_path, name if alias.name == "*" else alias.name, roots, visited)
                if definition:
                    return definition
    return None


def has_inspect_decorator(function: ast.FunctionDef | ast.AsyncFunctionDef) -> bool:
    names = [ast.unparse(getattr(decorator, "func", decorator)) for decorator in function.decorator_list]
    return any(name.rpartition(".")[2] in INSPECT_DECORATORS for name in names)


def select_function_name(module: ast.Module) -> str:
    functions = [node for node in module.body if isinstance(node, FUNCTION_NODES) and not node.name.startswith("_")]
    names = [function.name for function in functions]
    if "grade" in names:
        return "grade"
    candidates = [function.name for function in functions if has_inspect_decorator(function)] or names
    if len(candidates) != 1:
        raise ValueError(f"select a function with FILE.py:NAME, or name it grade; found {candidates or 'none'}")
    return candidates[0]


def read_manifest(module: ast.Module) -> object:
    for node in module.body:
        if isinstance(node, (ast.Assign, ast.AnnAssign)) and node.value:
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            if ast.unparse(target) == "RESCORE_MANIFEST":
                try:
                    return ast.literal_eval(node.value)
                except ValueError:
                    raise ValueError(f"line {node.lineno}: RESCORE_MANIFEST must be a literal dict") from None
    return {}


def list_type_names(annotation: ast.expr | None) -> list[str]:
    """Returns the unqualified name of each member of the union `annotation`, except None."""
    if isinstance(annotation, ast.BinOp):
        return list_type_names(annotation.left) + list_type_names(annotation.right)
    if isinstance(annotation, ast.Subscript):
        [generic_name, *_] = list_type_names(annotation.value)
        members = getattr(annotation.slice, "elts", [annotation.slice])
        if generic_name == "Literal":
            return [type(getattr(member, "value", None)).__name__ for member in members]
        if generic_name in ("Optional", "Union"):
            return [name for member in members for name in list_type_names(member)]
        return [generic_name]
    if isinstance(annotation, ast.Constant):
        return list_type_names(ast.parse(str(annotation.value), mode="eval").body) if annotation.value else []
    return [ast.unparse(annotation).rpartition(".")[2]] if annotation else []


def describe_option(annotation: ast.expr | None, default: ast.expr | None) -> dict[str, object]:
    """Returns the JSON Schema of a parameter. Its type is that of `annotation`, or else of `default`."""
    type_names = list_type_names(annotation)
    if default and not type_names:
        with suppress(ValueError, TypeError):
            type_names = [type(ast.literal_eval(default)).__name__]
    json_types = list(dict.fromkeys(JSON_TYPES[name.lower()] for name in type_names if name.lower() in JSON_TYPES))
    if not json_types:
        return {}
    if json_types == ["array"] and isinstance(annotation, ast.Subscript):
        return {"type": "array", "items": describe_option(annotation.slice, None)}
    return {"type": json_types}


def describe_parameters(arguments: ast.arguments, is_inspect: bool) -> dict[str, object]:
    """Returns the manifest's `options` and `inputs`. A plain function's first parameter is the run."""
    positional = arguments.posonlyargs + arguments.args
    defaults = [None] * (len(positional) - len(arguments.defaults)) + arguments.defaults + arguments.kw_defaults
    parameters = list(zip(positional + arguments.kwonlyargs, defaults))[0 if is_inspect else 1 :]
    properties, inputs, required = {}, {}, []
    for parameter, default in parameters:
        if parameter.arg in ("options", "inputs") and not is_inspect:
            continue
        if list_type_names(parameter.annotation) == ["Path"]:
            inputs[parameter.arg] = {"required": default is None}
        else:
            properties[parameter.arg] = describe_option(parameter.annotation, default)
            required += [parameter.arg] if default is None else []
    options = {"properties": properties}
    return {"options": {**options, "required": required} if required else options, "inputs": inputs}


def describe_grader(path: str, name: str = "") -> dict[str, object]:
    roots = find_import_roots(path)
    modules, package_names = parse_local_modules(path, roots)
    name = name or select_function_name(modules[path])
    # There is no definition if the name is assigned, as in `strict = match(ignore_case=False)`.
    definition = find_definition(path, name, roots + sys.path, set())
    imports_inspect = any(package.startswith("inspect_") for package in package_names)
    is_inspect = imports_inspect and (definition is None or has_inspect_decorator(definition))
    parameters = describe_parameters(definition.args, is_inspect) if definition else {}
    return {
        "functionName": name,
        "isInspect": is_inspect,
        "parameters": parameters,
        "manifest": read_manifest(modules[path]),
        "importRoots": roots,
        "packageNames": sorted(package_names),
        "sources": {module_path: ast.unparse(module) for module_path, module in modules.items()},
    }


if __name__ == "__main__":
    try:
        print(json.dumps(describe_grader(*sys.argv[1:])))
    except SyntaxError as error:
        sys.exit(f"{error.filename}:{error.lineno}:{error.offset}: {error.msg}")
    except (ValueError, TypeError, OSError) as error:
        sys.exit(str(error))
