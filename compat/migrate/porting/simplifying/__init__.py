"""Takes out of a graph what its author never wrote, so that the patterns have less to allow for."""

from compat.migrate.porting.graph import Graph
from compat.migrate.porting.simplifying import constants, duplicates, idle, shapes, sizes


def simplify(graph: Graph) -> None:
    for _ in range(2):  # The first round makes new nodes, and learns sizes that it has passed.
        graph.rewrite(
            shapes.learn,
            idle.forward,
            sizes.by_axis,
            constants.fold,
            duplicates.Merger(),
        )


def tidy(graph: Graph) -> None:
    """Clears up after the patterns."""
    graph.rewrite(
        shapes.learn, idle.join_reshapes, sizes.by_axis, constants.fold, duplicates.Merger()
    )
