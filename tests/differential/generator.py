"""Makes a small TF1 program from a seed."""

import ast
import dataclasses
import random
import re
from pathlib import Path

from tests.differential import vocabulary as words

# Enough for a step to be tried in each way of calling it: see `under_compat.hurry`.
STEPS = 30

_PRELUDE = Path(__file__).with_name("prelude.py").read_text(encoding="utf-8")
_HELPERS = {node.name: ast.get_source_segment(_PRELUDE, node) for node in ast.parse(_PRELUDE).body}


@dataclasses.dataclass(frozen=True)
class Layer:
    text: str
    body: tuple = ()

    def __str__(self):
        inner = "".join(f", lambda h: {layer}" for layer in self.body)
        return self.text.replace("BODY", f"chain(h{inner})")


@dataclasses.dataclass(frozen=True)
class Program:
    """The defaults are the simplest choices, towards which a program shrinks."""

    seed: int
    shape: tuple
    input: str = (
        "x = tf.placeholder(tf.float32, [None, *data.shape[1:]])\nfeed = lambda values: {x: values}"
    )
    mapped: tuple = ()
    layers: tuple = ()
    pooling: str = "tf.reshape(h, [-1, depth(h)])"
    vectors: tuple = ()
    kinds: tuple = ("resource",)
    control_flow_v2: bool = False
    optimizer: str = ""
    update: str = words.UPDATES[0]
    loss: str = words.LOSSES[0]
    fetches: str = "h"
    differentiates: bool = False
    callable: bool = False
    finalized: bool = False
    afterthought: str = ""
    restores: bool = False
    poison: str = ""

    def source(self):
        """The whole program: `body`, after the functions of `prelude.py` that it needs."""
        parts, unused = [self.body()], dict(_HELPERS)
        for part in parts:
            parts += [unused.pop(name) for name in re.findall(r"\w+", part) if name in unused]
        return "\n\n".join(reversed(parts))

    def body(self):
        mapping = f".map(frozen(lambda h: {Layer('BODY', self.mapped)}))" if self.mapped else ""
        lines = [
            f"random, kinds = np.random.RandomState({self.seed}), {list(self.kinds)}",
            f"tf.{'enable' if self.control_flow_v2 else 'disable'}_control_flow_v2()",
            f"data, setup, cells = uniform{self.shape}, [], tf.nn.rnn_cell",
            "flag = tf.placeholder_with_default(True, [])",
            "turn = tf.placeholder_with_default(0, [])",
            "counter = tf.train.create_global_step()",
            self.input.replace("MAP", mapping),
            "h = x",
            *(f"h = {layer}" for layer in self.layers),
            "first = h",
            f"h = {self.pooling}" * (len(self.shape) > 2),
            *(f"h = {layer}" for layer in self.vectors),
            "scale = tf.Variable(0.5, use_resource='reference' not in kinds)",
            "h = h * scale",
            f"loss = {self.loss}",
            *self._training(),
            f"fetches = {self.fetches}",
            "slopes = [tf.convert_to_tensor(g) for g, _ in gradients(loss)]" * self.differentiates,
            "setup.insert(0, tf.global_variables_initializer())",
            "saver = tf.train.Saver()" * self.restores,
            "tf.get_default_graph().finalize()" * self.finalized,
            "with Session() as session:",
            *(f"    {line}" for line in self._running() if line),
        ]
        return "\n".join(filter(None, lines)) + "\n"

    def _training(self):
        if self.optimizer:
            # The counter moves last, since a schedule reads it.
            yield f"update = tf.train.{self.optimizer}.{self.update}"
            yield "with tf.control_dependencies([update, *tf.get_collection('update_ops')]):"
            yield "    step = tf.assign_add(counter, 1).op"
            yield "variables = {v.name: v for v in tf.global_variables()}"

    def _running(self):
        yield "session.run(setup)"
        yield "batches = [data, uniform(*data.shape), data, uniform(*data.shape)]"
        yield "if x.shape.as_list()[0] is None: batches[3] = batches[3][-2:]"
        yield "fed = lambda i: {flag: i % 3 > 0, turn: i // 2, **feed(batches[i % 4])}"
        if self.optimizer:
            yield from self._steps()
        elif self.differentiates:
            yield f"found = [session.run(slopes, fed(i)) for i in range({STEPS})]"
            yield "record('gradients', found[:1] + found[-3:])"
        if self.callable:
            yield "run = lambda fed: session.make_callable(fetches, list(fed))(*fed.values())"
        else:
            yield "run = lambda fed: session.run(fetches, fed)"
        yield f"found = [run(fed(i)) for i in range({2 if self.optimizer else STEPS})]"
        yield "record('fetched', found[:1] + found[1:][-2:])"
        if self.poison:
            yield f"batches[1].flat[random.randint(data.size, size=2)] = {self.poison}"
            yield "record('poisoned', run(fed(1)))"

    def _steps(self):
        yield "start = {name: np.copy(value) for name, value in session.run(variables).items()}"
        yield "train = lambda n: np.array([session.run([loss, step], fed(i))[0] for i in range(n)])"
        yield f"record('losses', train({STEPS}))"
        if self.restores:
            yield "path = saver.save(session, folder + '/model', write_meta_graph=False)"
            yield "session.run(setup)"
            yield "saver.restore(session, path)"
        if self.afterthought:
            yield self.afterthought
        if self.restores or self.afterthought:
            yield "record('later losses', train(4))"
        yield "record('changes', changes(start, session.run(variables)))"


def generate(seed):
    return _Generator(seed).program()


class _Generator:
    def __init__(self, seed):
        self._seed = seed
        self._random = random.Random(seed)

    def program(self):
        choice, chance = self._random.choice, self._chance
        rank = choice([words.IMAGES] * 4 + [words.VECTORS, words.SEQUENCES] * 3)
        sides, layers, pooling = (), (), Program.pooling
        if rank is words.IMAGES:
            sides = (choice([1, 2, 4, 5, 9]), choice([1, 3, 4, 7]))
            layers = self._layers(rank, choice([1, 1, 2]))
            pooling = "tf.reshape(h, [-1, h.shape[1:].num_elements()])"
        elif rank is words.SEQUENCES:
            sides, layers, pooling = (choice([1, 3, 6]),), self._sequence(), choice(words.POOLINGS)
        piped, v2, finalized = chance(0.2), chance(0.2), chance(0.3)
        trains = chance(0.7 if rank is words.SEQUENCES else 0.4)
        kinds = [("resource",), ("constant",), ("reference", "resource"), *[("reference",)] * 3]
        changes_later = trains and not finalized and chance(0.35)
        return Program(
            seed=self._seed,
            shape=(choice([1, 2, 3, 5]), *sides, choice([1, 2, 3, 4, 8, 11])),
            input=self._pick([words.DATASET] if piped else words.INPUTS + words.INPUTS[:1] * 3),
            mapped=self._block(rank, rank.same) if piped and chance(0.6) else (),
            layers=layers,
            pooling=pooling,
            vectors=self._layers(words.VECTORS, choice([0, 0, 1] if sides else [1, 2])),
            kinds=choice(kinds[:2] if v2 else kinds),
            control_flow_v2=v2,
            optimizer=self._pick(words.OPTIMIZERS) if trains else "",
            update=choice(words.UPDATES),
            loss=self._pick(words.LOSSES),
            fetches=self._pick(words.FETCHES),
            differentiates=not trains and chance(0.15),
            callable=chance(0.15),
            finalized=finalized,
            afterthought=choice(words.AFTERTHOUGHTS) if changes_later else "",
            restores=trains and chance(0.1),
            poison=choice(["np.nan", "np.nan", "np.inf", "-np.inf"]) if chance(0.4) else "",
        )

    def _sequence(self):
        layers = [Layer(self._pick([words.EMBEDDING]))] * self._chance(0.55)
        layers += [Layer(words.CROPPING)] * self._chance(0.3)
        if self._chance(0.55):
            return (*layers, Layer(self._pick(words.RECURRENCES)))
        return (*layers, *self._layers(words.SEQUENCES, self._random.choice([0, 1, 1])))

    def _layers(self, rank, blocks):
        layers = []
        for _ in range(blocks):
            if self._chance(0.2):
                layers.append(Layer(self._pick(words.WRAPPERS), self._block(rank, rank.same)))
                layers += [Layer(self._pick(words.ACTIVATIONS))] * self._chance(0.5)
            else:
                layers += self._block(rank, rank.same + rank.reshaping * 2)
                if self._chance(0.25):
                    place = self._random.randrange(len(layers))
                    layers.insert(place, Layer(self._pick(words.ANY_RANK)))
        return tuple(layers)

    def _block(self, rank, products):
        """Mostly in the order that TensorFlow fuses: a product, shifts, an activation."""
        shifts = [rank.shifts] * self._random.choice([0, 1, 1, 1, 2])
        tables = [products, *shifts, words.ACTIVATIONS]
        if self._chance(0.2):
            self._random.shuffle(tables)
        return tuple(Layer(self._pick(table)) for table in tables)

    def _pick(self, table):
        def one(match):
            return self._random.choice(match[1].split("|"))

        text = re.sub(r"<(?! )((?:[^<>]|< )*\|(?:[^<>]|< )*)>", one, self._random.choice(table))
        return re.sub("CELL", lambda _: self._pick(words.CELLS), text)

    def _chance(self, probability):
        return self._random.random() < probability
