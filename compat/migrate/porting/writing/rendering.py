"""The text of one function: its variables, its expressions and its loops."""

from __future__ import annotations

import ast
import collections
import re
from collections.abc import Collection, Mapping, Sequence

from compat.migrate.porting.graph import Code
from compat.migrate.porting.writing import loops, names
from compat.migrate.porting.writing.operations import text_of
from compat.migrate.porting.writing.statements import Statement

_LONGEST_NESTED = 64
_POSITIONAL = "filters kernel_size units rate input_dim output_dim pool_size layer shape combiner"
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
_NAMED_BY_TENSORFLOW = re.compile(
    r"(dense|conv\w*|batch_norm\w*|layer_norm\w*|fully_connected|\w+_cell)(_\d+)?"
)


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
        self._reserved, self._is_block = (
            {*reserved, *_POSITIONAL.split(), *_DEFAULTS, "strides"},
            is_block,
        )
        self._uses = collections.Counter([*(i for s in statements for i in s.inputs), *results])
        self._user = {each: statement for statement in statements for each in statement.inputs}
        self._results = results
        self._left = collections.Counter(self._uses)
        self._holders = {word: each for each, word in variables.items()}
        self._nested: set[Statement] = set()
        self._kept = set() if is_block else set(variables)
        index = 0
        while index < len(statements):
            loop = loops.loop_at(statements, index, self._uses)
            if loop:
                self._loop(loop)
            else:
                self._statement(statements[index], statements[index + 1 : index + 2])
            index += len(loop.members) if loop else 1

    def text(self, statement: Statement) -> str:
        return self._texts[statement]

    def _statement(self, statement: Statement, following: Sequence[Statement]) -> None:
        text = self._expression(statement, statement.values, self._name(statement))
        is_result = statement in self._results
        is_nestable = statement.kind == "op" and statement.hint != "call"
        if self._is_block and is_result and not following:
            self._texts[statement] = text
        elif (
            is_nestable
            and not is_result
            and self._uses[statement] == 1
            and self._fits(statement, text)
        ):
            self._texts[statement] = text
            self._nested.add(statement)
        else:
            self.lines.append(f"{self._assign(statement, self._release(statement))} = {text}")

    def _fits(self, statement: Statement, text: str) -> bool:
        user = self._user[statement]
        if re.fullmatch(r"\w+\[[^\]]*\]", text):
            return True
        if user.kind != "op" or user.hint == "call":
            return user.kind == "layer" and len(text) < 16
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
        name = loop.name
        if self._is_block and name:
            inner = "{suffix}" if name == "name" else name[2:-1]
            name = Code(f'f"{{name}}_{inner}"')
            loop.header = loop.header.replace("for name", "for suffix", 1)
        self.lines += [
            loop.header,
            f"    {word} = {self._expression(first, loop.values, name, inputs)}",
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
        scope = names.snake(statement.name.rpartition("/")[2])
        hint = statement.hint * (statement.hint != "call")
        if statement.kind == "layer" and not (
            statement.call and _NAMED_BY_TENSORFLOW.fullmatch(scope)
        ):
            hint = hint or scope or "mask" * ("Mask" in statement.form)
        is_stream = "x" in freed or ("x" not in busy and not self._is_aside(statement))
        if statement.hint and statement in self._results and statement.hint != "call":
            word = names.identifier(statement.hint, busy)
        elif is_stream:
            word = "x"
        elif freed and freed[0] not in busy:
            word = freed[0]
        elif hint:
            word = names.identifier(hint, busy, "y")
        else:
            word = next((w for w in "yzuvw" if w not in busy), "") or names.unique("y", busy)
        self._holders[word], self._texts[statement] = statement, word
        return word

    def _is_aside(self, statement: Statement) -> bool:
        """Whether it is a layer that is called later, a weight, or a mask."""
        is_mask = statement.hint.endswith("mask") or statement.form in ("SequenceMask", "Weight")
        return is_mask or (statement.kind == "layer" and statement.call is None)

    def _name(self, statement: Statement) -> str:
        name = names.flat(statement.name)
        return Code(f'f"{{name}}_{name}"') if name and self._is_block else name

    def _expression(
        self,
        statement: Statement,
        values: Mapping[str, object],
        name: str,
        inputs: Sequence[str] | None = None,
    ) -> str:
        inputs = [f"({text})" for text in inputs or map(self.text, statement.inputs)]
        named = [f"name={text_of(name)}"] if name else []
        if statement.kind == "op":
            fields = {key: f"({text_of(value)})" for key, value in values.items()}
            text = statement.form.format(*inputs, **fields)
        elif statement.kind == "call":
            listed = [f"{key}={text_of(value)}" for key, value in values.items()]
            if all(isinstance(value, Code) for value in values.values()):
                listed = list(map(text_of, values.values()))
            text = f"{statement.form}({', '.join([*inputs, *listed, *named])})"
        else:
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
