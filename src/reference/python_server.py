"""Runs users' Python for gridrun, which starts it with -c and talks to it on descriptor 3.

A message is the length of a JSON text in 8 bytes, the text, and then its arrays' bytes.
"""

# ruff: noqa: E402
import sys

# Without the current folder, where a file could stand in for a module below.
sys.path[:] = filter(None, sys.path)

import ast
import builtins
import importlib.util
import json
import os
import socket
import traceback
from types import ModuleType
from typing import Any, Dict, List, Optional, Sequence, Set

# These spellings, since a cluster may have a Python as old as 3.8.
# ruff: noqa: UP006, UP035, UP045
Message = Dict[str, Any]
Array = Any  # NumPy's, which may be missing

channel = socket.socket(fileno=3)
channel.set_inheritable(False)
reader = channel.makefile("rb")
modules: Dict[str, ModuleType] = {}  # by file
# For each of those, itself and the files beside it that it imports.
own_files: Dict[str, Set[str]] = {}
folder_in_use: Optional[str] = None


class MistakeError(Exception):
    """One that needs no traceback."""


def send(message: Message, arrays: Sequence[Array] = ()) -> None:
    text = json.dumps(message).encode()
    channel.sendall(len(text).to_bytes(8, "little") + text)
    for array in arrays:
        channel.sendall(array.reshape(-1).view("u1"))


def receive_array(dtype: str, shape: List[int]) -> Array:
    array: Array = np.empty(shape, dtype)
    reader.readinto(array.reshape(-1).view("u1"))
    return array


def parse(path: str) -> ast.Module:
    with open(path, "rb") as file:
        return ast.parse(file.read(), path)


def imported_names(node: ast.AST) -> List[str]:
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    if isinstance(node, ast.ImportFrom):
        return [f"{node.module or ''}.{alias.name}".lstrip(".") for alias in node.names]
    return []


def files_beside(path: str, folder: str, found: Set[str]) -> Set[str]:
    """Adds the file to `found`, with those in `folder` that it imports, running none of them."""
    found.add(path)
    for node in ast.walk(parse(path)):
        for name in imported_names(node):
            level = getattr(node, "level", 0)
            stem = os.path.normpath(path + "/.." * level) if level else folder
            for part in name.split("."):
                stem = os.path.join(stem, part)
                for file in (stem + ".py", stem + "/__init__.py"):
                    if file not in found and os.path.isfile(file):
                        files_beside(file, folder, found)
    return found


def enter_folder_of(path: str) -> None:
    """Two folders may each have a module of the same name."""
    global folder_in_use
    folder = os.path.dirname(path)
    if folder != folder_in_use:
        known = {file for files in own_files.values() for file in files}
        for name, module in list(sys.modules.items()):
            if known and getattr(module, "__dict__", {}).get("__file__") in known:
                del sys.modules[name]
        sys.path[:] = [folder, *(entry for entry in sys.path if entry != folder_in_use)]
        folder_in_use = folder
    if path not in own_files:
        own_files[path] = files_beside(path, folder, set())


def describe(request: Message) -> Message:
    if "expression" in request:
        nodes = list(ast.walk(ast.parse(request["expression"].strip(), "<numpy>", "eval")))
        names = [node for node in nodes if isinstance(node, ast.Name)]
        bound = {node.id for node in names if isinstance(node.ctx, ast.Store)}
        bound |= {node.arg for node in nodes if isinstance(node, ast.arg)}
        free = sorted({node.id for node in names} - bound)
        return {
            "parameters": [[name, name != "np" and name not in vars(builtins)] for name in free]
        }
    path = request["file"]
    enter_folder_of(path)
    statements = parse(path).body
    for name in (name.split(".")[0] for node in statements for name in imported_names(node)):
        if name not in sys.modules and not importlib.util.find_spec(name):
            raise ModuleNotFoundError(name=name)
    functions = {node.name: node.args for node in statements if isinstance(node, ast.FunctionDef)}
    reply = {"files": [os.path.relpath(file, folder_in_use) for file in own_files[path]]}
    if request["function"] not in functions:
        return {**reply, "functions": list(functions)}
    signature = functions[request["function"]]
    required = len(signature.args) - len(signature.defaults)
    parameters = [[one.arg, at < required] for at, one in enumerate(signature.args)]
    for at, one in enumerate(signature.kwonlyargs):
        parameters.append([one.arg, signature.kw_defaults[at] is None])
    return {**reply, "parameters": parameters}


def load(request: Message) -> Message:
    path = request["file"]
    enter_folder_of(path)
    if path not in modules:
        spec = importlib.util.spec_from_file_location(f"gridrun_file_{len(modules)}", path)
        if not spec or not spec.loader:
            raise MistakeError("it is not a Python file")
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        modules[path] = module
    return {}


def values_by_name(result: Any, names: List[str]) -> Dict[str, Any]:
    if isinstance(result, dict):
        return result
    values = result if isinstance(result, tuple) else (result,)
    if len(values) != len(names):
        raise MistakeError(
            f"it must return {len(names)}, for {', '.join(names)}, not {len(values)}"
        )
    return {name: values[at] for at, name in enumerate(names)}


def as_array(value: Any, wanted: Message) -> Array:
    name = wanted["name"]
    if value is None:
        raise MistakeError(f"it returned nothing for '{name}'")
    if hasattr(value, "detach"):  # PyTorch, whose narrow floats NumPy cannot take
        value = value.detach().cpu()
        value = value.float() if value.is_floating_point() and value.element_size() < 4 else value
    elif hasattr(value, "__cuda_array_interface__") and hasattr(value, "get"):  # CuPy
        value = value.get()
    array = np.asarray(value)
    if array.dtype.kind not in "biuf" and not np.can_cast(array.dtype, "f8"):
        raise MistakeError(f"it returned {array.dtype} for '{name}', not real numbers")
    if array.dtype.kind not in "biu":
        array = array.astype("f4" if array.itemsize <= 4 else "f8", copy=False)
    elif wanted["wrap_to"]:
        array = array.astype(wanted["wrap_to"], copy=False)
    return np.asarray(array, array.dtype.newbyteorder("="), order="C")


def call(request: Message, arrays: List[Array]) -> List[Array]:
    scope = {"rng": np.random.default_rng(request["seed"])} if "seed" in request else {}
    values = [
        (one["name"], arrays.pop(0) if "dtype" in one else eval(one["value"], scope))
        for one in request["arguments"]
    ]
    if "expression" in request:
        code = compile(request["expression"].strip(), "<numpy>", "eval")
        result = eval(code, {"np": np, **dict(values)})
    else:
        function = getattr(modules[request["file"]], request["function"])
        result = function(*(v for name, v in values if not name), **{n: v for n, v in values if n})
    found = values_by_name(result, request["outputs"])
    return [as_array(found.get(wanted["name"]), wanted) for wanted in request["wanted"]]


def explain(error: BaseException, request: Message) -> Message:
    if isinstance(error, ModuleNotFoundError) and error.name:
        return {"missing": error.name}
    if isinstance(error, MistakeError):
        return {"error": str(error)}
    text = f"{type(error).__name__}: {error}"
    own = own_files.get(request.get("file", ""), set())
    places = [(f.filename, f.lineno) for f in traceback.extract_tb(error.__traceback__)]
    places = [place for place in places if place[0] in own]
    if isinstance(error, SyntaxError):
        text = f"SyntaxError: {error.msg}"
        places = [(error.filename, error.lineno)] if "file" in request and error.filename else []
    elif request["logged"]:
        below_this_file = error.__traceback__.tb_next if error.__traceback__ else None
        traceback.print_exception(type(error), error, below_this_file)
    if not places:
        return {"error": text}
    return {
        "error": text,
        "place": f"{os.path.relpath(places[-1][0], folder_in_use)}:{places[-1][1]}",
    }


def serve() -> None:
    while length := reader.read(8):
        request = json.loads(reader.read(int.from_bytes(length, "little")).decode("utf-8"))
        if "file" in request:
            request["file"] = os.fsdecode(bytes(request["file"]))
        given = [one for one in request.get("arguments", ()) if "dtype" in one]
        arrays = [receive_array(one["dtype"], one["shape"]) for one in given]
        results = []
        try:
            if request["do"] == "call":
                results = call(request, arrays)
                reply = {"arrays": [[array.dtype.name, array.shape] for array in results]}
            else:
                reply = {"describe": describe, "load": load}[request["do"]](request)
        except BaseException as error:  # sys.exit too
            reply = explain(error, request)
        send(reply, results)


try:
    import numpy as np
except ImportError:
    send({"missing": "numpy"})
else:
    send({"versions": f"Python {sys.version.split()[0]}, NumPy {np.__version__}"})
    serve()
