"""The text of one function: its variables, its expressions and its loops."""

from __future__ import annotations

import ast
import collections
import re
from collections.abc import Collection, Mapping, Sequence

from compat.migrate.porting.graph import Code
from compat.migrate.porting.writing import cuts, loops, names
from compat.migrate.porting.writing.operations import text_of
from compat.migrate.porting.writing.statements import Statement

_LONGEST_NESTED = 64
_POSITIONAL = (
    "filters kernel_size units rate input_dim output_dim pool_size layer shape combiner cell "
    "cropping stddev target_shape"
)
_LETTERS = "yzuvw"
_REARRANGING = ("ops.reshape", "ops.transpose", "layers.Reshape", "layers.Dropout", "ops.softmax")
_DEFAULTS = {
    "axis": -1,
    "depth_multiplier": 1,
    "dilation_rate": 1,
    "groups": 1,
    "keepdims": False,
    "momentum": 0.99,
    "padding": "valid",
    "trainable": True,
    "use_bias": True,
}


class Body:
    """Writes statements in order.

    Args:
        statements: What to write.
        results: The statements whose values are needed afterwards.
        variables: The variable of each input.
        reserved: Other words that are in use.
        is_block: Whether this is a function whose layers' names start with its `name`.
    """

    def __init__(
        self,
        statements: Sequence[Statement],
        results: Sequence[Statement],
        variables: Mapping[Statement, str],
        reserved: Collection[str],
        is_block: bool,
    ) -> None:
        self.lines: list[str] = []
        self._texts = dict(variables)
        self._is_block = is_block
        self._reserved = set(reserved)
        self._statements = statements
        self._uses = collections.Counter([*(i for s in statements for i in s.inputs), *results])
        self._user = {each: statement for statement in statements for each in statement.inputs}
        self._results = results
        self._left = collections.Counter(self._uses)
        self._holders = {word: each for each, word in variables.items()}
        self._nested: set[Statement] = set()
        self._kept = {each for each in variables if not is_block or each.call == "layer"}
        self._kept |= {each for each in statements if each.kind == "layer" and each.call is None}
        index = 0
        while index < len(statements):
            loop = loops.loop_at(statements, index, self._uses, {*reserved, *self._holders})
            if loop:
                self._loop(loop)
            else:
                self._statement(statements[index], statements[index + 1 : index + 2])
            index += len(loop.members) if loop else 1

    def text(self, statement: Statement) -> str:
        return self._texts[statement]

    def _statement(self, statement: Statement, following: Sequence[Statement]) -> None:
        if statement in self._texts:
            return
        text = self._expression(statement, statement.values, names.flat(statement.name))
        is_result = statement in self._results
        is_nestable = statement.kind == "op" and statement.hint != "call" and not is_result
        items = (
            {s.item: s for s in self._statements if s.inputs == [statement]}
            if statement.parts
            else {}
        )
        if self._is_block and is_result and not following:
            self._texts[statement] = text
        elif items and None not in items and len(items) == self._uses[statement]:
            freed, words = self._release(statement), []
            for index, hint in enumerate(statement.parts):
                if item := items.get(index):
                    item.hint = item.hint if item in self._results else hint
                words.append(self._assign(item, freed * (not hint)) if item else "_")
                freed = [word for word in freed if word not in words]
            self.lines.append(f"{', '.join(words)} = {text}")
        elif is_nestable and self._uses[statement] == 1 and self._fits(statement, text):
            self._texts[statement] = text
            self._nested.add(statement)
        else:
            self.lines.append(f"{self._assign(statement, self._release(statement))} = {text}")

    def _fits(self, statement: Statement, text: str) -> bool:
        user = self._user[statement]
        if re.fullmatch(r"\w+\[[^\]]*\]", text):
            return True
        if user.kind != "op" or user.hint == "call" or "Dynamic" in user.form + text:
            return (
                user.kind == "layer" and bool(re.fullmatch(r"\w+ \+ \w+", text)) and len(text) < 12
            )
        others = [self._texts.get(each, "x") for each in user.inputs if each is not statement]
        return len(text) + len(user.form) + sum(map(len, others)) <= _LONGEST_NESTED

    def _loop(self, loop: loops.Loop) -> None:
        first, last = loop.members[0], loop.members[-1]
        start = first.inputs[loop.slot]
        before = self._texts[start]
        for each in first.inputs:  # The loop needs these in every round.
            if each in self._nested:
                text, freed = self._texts[each], self._release(each)
                self._nested.remove(each)
                self.lines.append(f"{self._assign(each, freed)} = {text}")
                before = self._texts[start]
        self._left[start] -= 1
        is_free = not self._left[start] and start not in self._kept
        word = self._assign(last, [before] if is_free else [])
        self.lines += [] if word == before else [f"{word} = {before}"]
        inputs = [
            word if i == loop.slot else self._texts[each] for i, each in enumerate(first.inputs)
        ]
        self.lines += [
            loop.header,
            f"    {word} = {self._expression(first, loop.values, loop.name, inputs)}",
        ]
        for each in (e for m in loop.members for i, e in enumerate(m.inputs) if i != loop.slot):
            self._left[each] -= 1

    def _release(self, statement: Statement) -> list[str]:
        """Counts a statement's inputs as used, and returns the variables that this sets free."""
        freed = []
        for each in statement.inputs:
            self._left[each] -= 1
            if each in self._nested:
                freed += self._release(each)
            elif not self._left[each] and each not in self._kept:
                freed.append(self._texts[each])
        return freed

    def _assign(self, statement: Statement, freed: list[str]) -> str:
        busy = {
            w for w, each in self._holders.items() if self._left[each] > 0 or each in self._kept
        }
        busy |= self._reserved
        freed = [word for word in freed if word not in busy]
        hint = self._hint(statement)
        if hint and (statement in self._results or not freed or statement.kind != "op"):
            word = names.identifier(hint, busy, "y")
        elif freed and self._goes_on(statement, freed[0]):
            word = freed[0]
        elif hint:
            word = names.identifier(hint, busy, "y")
        elif "x" not in busy and not self._is_aside(statement):
            word = "x"
        else:
            letters = [w for w in (*freed, *_LETTERS) if w in _LETTERS and w not in busy]
            word = letters[0] if letters else names.unique("y", busy)
        self._holders[word], self._texts[statement] = statement, word
        return word

    def _hint(self, statement: Statement) -> str:
        """A word for the value, where there is a better one than a letter."""
        if statement.hint and statement.hint != "call":
            return statement.hint
        if any(each.hint == "scores" for each in statement.inputs if each in self._nested):
            statement.hint = "scores"
            return statement.hint
        scope = statement.name.rpartition("/")[2]
        if self._is_aside(statement):
            return names.snake(scope) or "mask"
        if statement.kind != "call" and not statement.form.startswith(
            ("layers.Dense", "layers.Conv")
        ):
            return ""
        if not scope.isalpha() or names.BY_TENSORFLOW.fullmatch(scope) or cuts.is_norm(statement):
            return ""
        user = self._user.get(statement)
        while user and len(user.inputs) == 1 and (not user.name or cuts.is_norm(user)):
            user = self._user.get(user)
        is_a_branch = self._uses[statement.inputs[0]] > 1 and user and len(user.inputs) > 1
        return names.snake(scope) if is_a_branch else ""

    def _goes_on(self, statement: Statement, word: str) -> bool:
        """Whether the value is still what its input's variable says."""
        if len(word) == 1 or statement.kind == "call":
            return False
        if word == "scores":
            forms = [
                each.form for each in (statement, *self._nested.intersection(statement.inputs))
            ]
            return not statement.name and all("matmul" not in form for form in forms)
        is_kept = statement.form.startswith(_REARRANGING) or cuts.is_norm(statement)
        return is_kept or word.endswith(statement.hint or "-")

    def _is_aside(self, statement: Statement) -> bool:
        """Whether it is a layer that is called later, a weight, or a mask."""
        is_mask = statement.hint.endswith("mask") or statement.form in ("SequenceMask", "Weight")
        return is_mask or (statement.kind == "layer" and statement.call is None)

    def _name(self, name: str) -> str:
        """`name` has only letters, digits and underscores, and perhaps a loop's field."""
        if self._is_block:
            return "name" if name == names.SAME else f'f"{{name}}_{name}"'
        return f'f"{name}"' if "{" in name else repr(name)

    def _expression(
        self,
        statement: Statement,
        values: Mapping[str, object],
        name: str,
        inputs: Sequence[str] | None = None,
    ) -> str:
        inputs = [f"({text})" for text in inputs or map(self.text, statement.inputs)]
        named = [f"name={self._name(name)}"] if name else []
        if statement.kind == "op":
            fields = {key: f"({text_of(value)})" for key, value in values.items()}
            text = statement.form.format(*inputs, **fields)
        elif statement.kind == "call":
            listed = [text_of(v) for key, v in values.items() if key not in statement.defaults]
            keys = [key for key in values if key not in statement.defaults]
            if not set(keys) <= {"filters", "kernel_size", "units"} and listed != keys:
                listed = [f"{key}={text}" for key, text in zip(keys, listed)]
            listed += [
                f"{k}={text_of(values[k])}" for k, v in statement.defaults.items() if values[k] != v
            ]
            text = f"{statement.form}({', '.join([*inputs, *listed, *named])})"
        else:
            if statement.form == "TiedDense":
                values = {**values, "layer": Code(inputs[1])}
            text = f"{statement.form}({', '.join([*_arguments(statement.form, values), *named])})"
            text += "" if statement.call is None else f"({statement.call.format(*inputs)})"
        return ast.unparse(ast.parse(text))


def _arguments(kind: str, values: Mapping[str, object]) -> list[str]:
    defaults: dict[str, object] = {**_DEFAULTS, "strides": values.get("pool_size", 1)}
    defaults |= {"groups": 32} if "GroupNorm" in kind else {}
    defaults |= {"epsilon": 0.001} if "Batch" in kind else {}
    return [
        text_of(value) if key in _POSITIONAL.split() else f"{key}={text_of(value)}"
        for key, value in values.items()
        if key not in defaults or value != defaults[key]
    ]
