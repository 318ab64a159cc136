"""Finds the imported names that a program uses, in full, whatever it calls them."""

import ast
import functools
from collections import ChainMap, defaultdict, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from compat._legacy.libraries.tables.gone import PYTHON_2_BUILTINS
from compat.migrate import guards
from compat.migrate.guards import Branch
from compat.migrate.parsing import Code

_IMPORTERS = ("importlib.import_module", "__import__")
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_MENTIONS = (ast.Name, ast.Attribute)
_SPECIAL_EXPRESSIONS = (*_COMPREHENSIONS, ast.BoolOp, ast.IfExp, ast.Lambda, ast.NamedExpr)
_BRANCHING = (ast.BoolOp, ast.If, ast.IfExp, ast.Try, ast.With)
_LEAVES = (ast.Constant, ast.expr_context, ast.operator)


class Use(NamedTuple):
    """One mention of a name.

    Attributes:
        origin: The full name that its first word stands for.
        optional: Whether that word was bound in a `Branch`, so that `origin` may be lacking.
        imported: How many parts of the name are a module path in an import; 0 for an attribute.
        node: The whole expression, or the import statement.
    """

    name: str
    origin: str
    optional: bool
    imported: int
    branch: Branch | None
    cell: int
    line: int
    node: ast.AST


class Call(NamedTuple):
    """A call of `use`, or else of a `method` of what `use` returned."""

    use: Use
    method: str
    keywords: tuple[str, ...]


class _Alias(NamedTuple):
    name: str
    origin: str
    branch: Branch | None = None


_Scope = ChainMap[str, _Alias | None]


@dataclass
class Usage:
    """What one file uses.

    Attributes:
        aliases: Its global names that stand for imported ones, which other files may import.
        assigned: The attributes that it puts on imported modules.
        words: Every variable name that it binds, and each `.method` that it mentions.
        installs: The api of each `compat.install` call, by the call's cell and line.
        python_2: Its mentions of Python 2's built-in names, unless an `import *` may supply them.
        calls: Each call of a dotted name, by the expression that is called.
        evident_calls: The calls of imported names, and of methods of what they evidently made.
        as_numbers: The calls whose result goes to `int` or `float`, at once or by a variable.
    """

    uses: list[Use] = field(default_factory=list)
    aliases: dict[str, str] = field(default_factory=dict)
    assigned: set[str] = field(default_factory=set)
    words: set[str] = field(default_factory=set)
    installs: dict[tuple[int, int], int] = field(default_factory=dict)
    python_2: list[Use] = field(default_factory=list)
    calls: dict[ast.AST, ast.Call] = field(default_factory=dict)
    evident_calls: list[Call] = field(default_factory=list)
    as_numbers: set[ast.AST] = field(default_factory=set)

    @functools.cached_property
    def imported_words(self) -> set[str]:
        """The parts of its import paths, which may name other files of the project."""
        paths = {use.name for use in self.uses if use.imported}
        return {word for path in paths if "tensorflow" not in path for word in path.split(".")}


def usage(pieces: Sequence[Code]) -> Usage:
    """Reads the pieces as one program, as a notebook's cells are."""
    return _Walk().through(pieces)


class _Walk:
    """Goes through each scope in order, and through functions after the scope around them."""

    def __init__(self) -> None:
        self._found = Usage()
        self._stars: list[str] = []
        self._flags: set[str] = set()
        self._results: dict[str, ast.expr] = {}
        self._makers: dict[ast.AST, _Alias | None] = {}
        self._cell = 0
        self._later: deque[tuple[int, Sequence[ast.AST], _Scope, Branch | None]] = deque()

    def through(self, pieces: Sequence[Code]) -> Usage:
        tops: dict[str, _Scope] = defaultdict(ChainMap)
        self._later.extend((p.cell, p.tree.body, tops[p.program], None) for p in pieces)
        while self._later:
            self._cell, body, scope, branch = self._later.popleft()
            self._results.clear()
            body = guards.with_early_returns_as_branches(body)
            # A stack of our own, as generated code nests more deeply than Python's goes.
            stack = [(node, scope, branch) for node in reversed(body)]
            while stack:
                stack += reversed(self._visit(*stack.pop()))
        self._found.aliases = {
            word: alias.name for word, alias in tops[""].items() if alias and word.isidentifier()
        }
        return self._found

    def _visit(
        self, node: ast.AST, scope: _Scope, branch: Branch | None
    ) -> list[tuple[ast.AST, _Scope, Branch | None]]:
        """Handles `node`, and returns the parts of it that are still to visit."""
        children: Iterable[ast.AST] = ast.iter_child_nodes(node)
        if isinstance(node, ast.Call):
            self._call(node, scope, branch)
            children = [node.func, *node.args, *(word.value for word in node.keywords)]
        elif isinstance(node, _MENTIONS):
            children = self._mention(node, scope, branch)
        elif isinstance(node, ast.expr) and not isinstance(node, _SPECIAL_EXPRESSIONS):
            pass  # Most of the rest.
        elif isinstance(node, ast.Import | ast.ImportFrom):
            self._import(node, scope, branch)
            return []
        elif isinstance(node, ast.Assign | ast.AnnAssign | ast.NamedExpr) and node.value:
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            children = [node.value, *targets]
            self._note_assignment(targets, node.value)
            if isinstance(node.value, ast.Call):
                self._makers.update(dict.fromkeys(targets, self._resolve(node.value.func, scope)))
            if alias := self._resolve(node.value, scope):
                self._visit(node.value, scope, branch)
                for target in targets:
                    if isinstance(target, ast.Name):
                        self._bind(scope, target.id, alias, branch)
                children = [target for target in targets if not isinstance(target, ast.Name)]
        elif isinstance(node, _FUNCTIONS):
            parameters = [n.arg for n in ast.iter_child_nodes(node.args) if isinstance(n, ast.arg)]
            self._found.words.update(parameters)
            body: Sequence[ast.AST] = [node.body] if isinstance(node, ast.Lambda) else node.body
            outer = scope.parents if "<class>" in scope.maps[0] else scope
            inner = outer.new_child(dict.fromkeys(parameters))
            self._later.append((self._cell, body, inner, branch))
            children = [node.args]
            if not isinstance(node, ast.Lambda):
                self._bind(scope, node.name, None, branch)
                children = [*node.decorator_list, node.args, *filter(None, [node.returns])]
        elif isinstance(node, ast.ClassDef):
            self._later.append((self._cell, node.body, scope.new_child({"<class>": None}), branch))
            name = ast.Name(node.name, ast.Store())
            children = [*node.decorator_list, *node.bases, *node.keywords, name]
        elif isinstance(node, _COMPREHENSIONS):
            scope = scope.new_child()
            children = sorted(children, key=lambda child: not isinstance(child, ast.comprehension))
        elif isinstance(node, _BRANCHING) and (ways := guards.alternatives(node, self._flags)):
            place = (self._cell, node.lineno, node.col_offset)
            branches = {
                id(part): Branch(place, number, len(ways), branch)
                for number, way in enumerate(ways)
                for part in way
            }
            return [(child, scope, branches.get(id(child), branch)) for child in children]
        return [(child, scope, branch) for child in children if _may_hold_a_use(child)]

    def _note_assignment(self, targets: Sequence[ast.expr], value: ast.expr) -> None:
        words = [target.id for target in targets if isinstance(target, ast.Name)]
        self._results.update(dict.fromkeys(words, value))
        is_a_test = isinstance(value, ast.BoolOp | ast.Compare | ast.UnaryOp)
        is_a_question = getattr(getattr(value, "func", None), "id", "") == "hasattr"
        reads_a_version = any(
            getattr(part, "attr", "") in ("__version__", "VERSION", "version_info")
            for part in (ast.walk(value) if words else ())
        )
        if reads_a_version or ((is_a_test or is_a_question) and guards.probes(value, self._flags)):
            self._flags.update(words)

    def _mention(
        self, node: ast.Name | ast.Attribute, scope: _Scope, branch: Branch | None
    ) -> list[ast.AST]:
        stored = not isinstance(node.ctx, ast.Load)
        if isinstance(node, ast.Name) and stored:
            self._bind(scope, node.id, None, branch, self._makers.get(node))
            return []
        if stored and isinstance(owner := getattr(node, "value", None), ast.Name):
            self._found.words.add(f"{owner.id}.{getattr(node, 'attr', '')}")
        alias = self._resolve(node, scope)
        if alias and stored:
            self._found.assigned.add(alias.name)
        elif alias:
            if isinstance(node, ast.Attribute):  # A bare alias was judged where it was made.
                self._add(alias, 0, branch, node)
            return []
        if isinstance(node, ast.Name):
            if node.id in PYTHON_2_BUILTINS and not self._stars:
                use = Use(node.id, node.id, False, 0, branch, self._cell, node.lineno, node)
                self._found.python_2.append(use)
            return []
        self._found.words.add(f".{node.attr}")
        return [node.value]

    def _call(self, node: ast.Call, scope: _Scope, branch: Branch | None) -> None:
        self._note_evident(node, scope, branch)
        called = getattr(node.func, "attr", None) or getattr(node.func, "id", None)
        if isinstance(node.func, ast.Attribute):
            self._found.calls[node.func] = node
        elif called in ("float", "int") and node.args:
            given = node.args[0]
            self._found.as_numbers.add(self._results.get(getattr(given, "id", ""), given))
        if called not in ("__import__", "getattr", "import_module", "install"):
            return
        alias = self._resolve(node, scope)
        if alias:
            imported = 0 if len(node.args) == 2 else alias.name.count(".") + 1
            self._add(alias, imported, branch, node)
        elif (known := self._resolve(node.func, scope)) and known.name == "compat.install":
            apis = [*node.args, *(word.value for word in node.keywords if word.arg == "api")]
            is_2 = any(isinstance(value, ast.Constant) and value.value == 2 for value in apis)
            self._found.installs[self._cell, node.lineno] = 2 if is_2 else 1

    def _note_evident(self, node: ast.Call, scope: _Scope, branch: Branch | None) -> None:
        alias, method = self._resolve(node.func, scope), ""
        if not alias and isinstance(node.func, ast.Attribute):
            owner, method = node.func.value, node.func.attr
            if isinstance(owner, ast.Call):
                alias = self._resolve(owner.func, scope)
            elif isinstance(owner, ast.Name) and f"{owner.id}.{method}" not in self._found.words:
                home = next((each for each in scope.maps if owner.id in each), {})
                alias = home.get(f"{owner.id}()")
        keywords = tuple(word.arg for word in node.keywords if word.arg)
        if alias and (method or keywords):
            use = Use(alias.name, alias.origin, False, 0, branch, self._cell, node.lineno, node)
            self._found.evident_calls.append(Call(use, method, keywords))

    def _resolve(self, node: ast.AST, scope: _Scope) -> _Alias | None:
        parts: list[str] = []
        while isinstance(node, ast.Attribute):
            parts.append(node.attr)
            node = node.value
        alias = None
        if isinstance(node, ast.Name):
            alias = scope.get(node.id)
            if parts and self._stars and node.id not in scope:
                alias = _Alias(f"{'|'.join(self._stars)}.{node.id}", "*")
        elif isinstance(node, ast.Call) and node.args and not parts:
            alias = self._looked_up(node, scope)
        if alias is None or not parts:
            return alias
        return alias._replace(name=".".join([alias.name, *reversed(parts)]))

    def _looked_up(self, call: ast.Call, scope: _Scope) -> _Alias | None:
        """Resolves `getattr(tf, "name")` and `import_module("name")`."""
        last = call.args[-1]
        if not (isinstance(last, ast.Constant) and isinstance(last.value, str)):
            return None
        if isinstance(call.func, ast.Call):
            return None
        known = self._resolve(call.func, scope)
        function = known.name if known else getattr(call.func, "id", "")
        if function in _IMPORTERS and len(call.args) == 1:
            return _Alias(last.value, last.value)
        if function == "getattr" and len(call.args) == 2:
            owner = self._resolve(call.args[0], scope)
            return owner and owner._replace(name=f"{owner.name}.{last.value}")
        return None

    def _import(
        self, node: ast.Import | ast.ImportFrom, scope: _Scope, branch: Branch | None
    ) -> None:
        for entry in node.names:
            if isinstance(node, ast.Import):
                module = name = entry.name
                bound = name if entry.asname else name.partition(".")[0]
                word = entry.asname or bound
            else:
                module = "." * node.level + (node.module or "")
                bound = name = module if entry.name == "*" else f"{module}.{entry.name}"
                word = entry.asname or entry.name
            self._add(_Alias(name, name), module.count(".") + 1, branch, node, entry.lineno)
            if word == "*":
                self._stars.append(module.rpartition(".")[2])
            else:
                self._bind(scope, word, _Alias(bound, bound), branch)

    def _bind(
        self,
        scope: _Scope,
        word: str,
        alias: _Alias | None,
        branch: Branch | None,
        maker: _Alias | None = None,
    ) -> None:
        """Under `word()` the scope keeps the function that made every value that it has had."""
        self._found.words.add(word)
        is_the_same = word not in scope.maps[0] or scope.maps[0].get(f"{word}()") == maker
        scope[f"{word}()"] = maker if is_the_same else None
        earlier = scope.maps[0].get(word)
        first = earlier.branch if earlier else None
        if first and branch and first.place == branch.place and first != branch:
            return  # A fallback, such as `except ImportError: tf = None`.
        scope[word] = alias and _Alias(alias.name, alias.name, branch or alias.branch)

    def _add(
        self, alias: _Alias, imported: int, branch: Branch | None, node: ast.AST, line: int = 0
    ) -> None:
        line = line or getattr(node, "lineno", 0)
        optional = alias.branch is not None
        use = Use(alias.name, alias.origin, optional, imported, branch, self._cell, line, node)
        self._found.uses.append(use)


def _may_hold_a_use(node: ast.AST) -> bool:
    if isinstance(node, ast.Name):
        return not isinstance(node.ctx, ast.Load) or node.id in PYTHON_2_BUILTINS
    return not isinstance(node, _LEAVES)
