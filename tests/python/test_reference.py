"""docs/python-reference.md lists exactly the public names, with their real signatures.

The package is read as text, with the extension's generated stub, so no optional library is needed.
"""

import ast
import re
from functools import cache
from pathlib import Path

import pytest

import markovkit

PAGE = (Path(__file__).parents[2] / "docs/python-reference.md").read_text(encoding="utf-8")
PACKAGE = Path(markovkit.__file__).parent
MODULES = ["markovkit", *(f"markovkit.{p.parent.name}" for p in PACKAGE.glob("*/__init__.py"))]
# Users get these from calls, so their constructors are not public.
RETURNED = {"Forecast", "NeuralModel"}


@cache
def source(module):
    path = PACKAGE.joinpath(*module.split(".")[1:])
    files = [path / "__init__.py", path.with_suffix(".py"), path.with_suffix(".pyi")]
    return ast.parse(next(filter(Path.exists, files)).read_text(encoding="utf-8"))


def definition(module, name):
    """The module that defines a name, and its node; None for a name from outside the package."""
    for node in source(module).body:
        if getattr(node, "name", None) == name:
            return module, node
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == name:
            return module, node.value
        if isinstance(node, ast.ImportFrom) and node.module.startswith("markovkit."):
            for alias in node.names:
                if (alias.asname or alias.name) == name:
                    return definition(node.module, alias.name)
    return module, None


def exported(module):
    return ast.literal_eval(definition(module, "__all__")[1])


def signature(module, function):
    """The positional parameters in order, and the set of the others, each with its default."""

    def shown(argument, default):
        if isinstance(default, ast.Name):
            default = definition(module, default.id)[1]
        return argument.arg + ("" if default is None else f"={ast.unparse(default)}")

    given = function.args
    leading = [one for one in given.posonlyargs + given.args if one.arg != "self"]
    defaults = [None] * (len(leading) - len(given.defaults)) + given.defaults
    keywords = set(map(shown, given.kwonlyargs, given.kw_defaults))
    rest = {f"**{given.kwarg.arg}"} if given.kwarg else set()
    return list(map(shown, leading, defaults)), keywords | rest


def members(module, node, public):
    """A class's signatures by name, with None for attributes. Public bases list their own."""
    found, inherited = {}, set()
    for base in node.bases:
        home, parent = definition(module, ast.unparse(base))
        if parent is not None and parent.name in public:
            inherited |= members(home, parent, ()).keys() - {"__init__"}
        elif parent is not None:
            found |= members(home, parent, public)
    for item in ast.walk(node):
        if isinstance(item, ast.Attribute) and isinstance(item.ctx, ast.Store):
            found.setdefault(ast.unparse(item).removeprefix("self."), None)
    for item in node.body:
        if isinstance(item, ast.AnnAssign):
            found[item.target.id] = None
        elif isinstance(item, ast.FunctionDef):
            marks = " ".join(map(ast.unparse, item.decorator_list))
            is_property = "property" in marks or "setter" in marks
            found[item.name] = None if is_property else signature(module, item)
    hidden = inherited | ({"__init__"} if node.name in RETURNED else set())
    wanted = re.compile(r"__init__|[a-zA-Z]\w*")
    return {name: found[name] for name in found.keys() - hidden if wanted.fullmatch(name)}


def actual(module):
    """Signatures by qualified name, with None for classes and attributes."""
    names = {}
    for name in exported(module):
        home, node = definition(module, name)
        names[name] = signature(home, node) if isinstance(node, ast.FunctionDef) else None
        if isinstance(node, ast.ClassDef):
            own = members(home, node, exported(module))
            names |= {f"{name}.{member}": found for member, found in own.items()}
    return names


def spans(text):
    """Each piece of code in the text, as a name and its brackets, if any."""
    return re.findall(r"`([\w.]+)(\([^`]*\))?`", text)


def rows():
    """Every row of every table: its module, its heading and its first two cells."""
    module, heading, lists_members = "markovkit", "", False
    for line, following in zip(PAGE.splitlines(), [*PAGE.splitlines()[1:], ""], strict=True):
        if line.startswith("#"):
            heading = line.lstrip("# ")
            if heading.startswith("`markovkit."):
                module, heading = heading.strip("`"), ""
        elif following.startswith("|---"):
            lists_members = "| Members |" in line
        elif line.startswith("| "):
            first, second = line.split("|")[1:3]
            yield module, heading, spans(first), spans(second) if lists_members else []


def section(title):
    return dict(span for _, heading, first, _ in rows() if heading == title for span in first)


def documented(module):
    """What the page puts in brackets, by qualified name."""
    names = {}
    for home, heading, first, listed in rows():
        if home != module or heading.startswith("Shared "):
            continue
        owners = [name for name, _ in spans(heading)]
        names |= dict.fromkeys(owners, "")
        for name, brackets in first:
            if name[0].isupper():
                names[name] = ""
                names |= {f"{name}.__init__": brackets} if brackets else {}
                names |= {f"{name}.{member}": own for member, own in listed}
            else:
                names |= {f"{owner}.{name}": brackets for owner in owners} or {name: brackets}
    return names


def expanded(module, brackets, real):
    """A signature of the page, with what `...` and `**function` stand for in the real one."""
    plain = re.sub(r"(, )?\.\.\.", "", brackets)
    leading, keywords = signature(module, ast.parse(f"def f{plain}: pass").body[0])
    for name in [word[2:] for word in keywords if word.startswith("**fit_")]:
        keywords = keywords - {f"**{name}"} | signature(*definition(module, name))[1]
    if "..." in brackets and real:
        shared = section("Shared keywords")
        keywords |= {word for word in real[1] if word.partition("=")[0] in shared}
    return leading, keywords


@pytest.mark.parametrize("module", MODULES)
def test_the_page_lists_exactly_the_public_names_and_their_signatures(module):
    real, page, shared = actual(module), documented(module), section("Shared members")
    for name in [name for name in page if name.endswith(".__init__")]:
        arguments = re.findall(r"(?:\(|, )(\w+)", page[name])
        attributes = real.keys() & {name.replace("__init__", word) for word in arguments}
        page = dict.fromkeys(attributes, "") | page
    assert sorted(real.keys() - page.keys()) == [], "these are missing from the page"
    assert sorted(page.keys() - real.keys()) == [], "these are not in the package"

    for name in [name for name in page if real[name] and not page[name]]:
        page[name] = shared.get(name.rpartition(".")[2], "")
    shown = {name: expanded(module, own, real[name]) if own else None for name, own in page.items()}
    assert shown == real
