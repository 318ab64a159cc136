"""NetworkX 1 and 2, whose results were matrices: `*` multiplies those as matrices."""

import pickle
from collections.abc import Callable, Iterator
from typing import IO, Any

import networkx as nx
import numpy as np
from networkx.utils import open_file

node = property(lambda graph: graph.nodes)
edge = property(lambda graph: graph.adj)


def nodes_iter(self: nx.Graph, data: bool = False) -> Iterator[Any]:
    return iter(self.nodes(data))


def edges_iter(self: nx.Graph, *args: Any, **kwargs: Any) -> Iterator[Any]:
    return iter(self.edges(*args, **kwargs))


def selfloop_edges(self: nx.Graph, *args: Any, **kwargs: Any) -> list[Any]:
    return list(nx.selfloop_edges(self, *args, **kwargs))


def giving_a_matrix(today: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    from scipy import sparse  # NetworkX does not require it.

    array = today(*args, **kwargs)
    return getattr(sparse, f"{array.format}_matrix")(array)


def adj_matrix(*args: Any, **kwargs: Any) -> Any:
    return giving_a_matrix(nx.adjacency_matrix, *args, **kwargs)


def to_scipy_sparse_matrix(*args: Any, **kwargs: Any) -> Any:
    return giving_a_matrix(nx.to_scipy_sparse_array, *args, **kwargs)


def to_numpy_matrix(*args: Any, **kwargs: Any) -> np.matrix[Any, Any]:
    return np.asmatrix(nx.to_numpy_array(*args, **kwargs))


def connected_component_subgraphs(G: nx.Graph, copy: bool = True) -> Iterator[nx.Graph]:
    for nodes in nx.connected_components(G):
        yield G.subgraph(nodes).copy() if copy else G.subgraph(nodes)


@open_file(0, mode="rb")
def read_gpickle(path: IO[bytes]) -> nx.Graph:
    return pickle.load(path)


@open_file(1, mode="wb")
def write_gpickle(G: nx.Graph, path: IO[bytes], protocol: int = pickle.HIGHEST_PROTOCOL) -> None:
    pickle.dump(G, path, protocol)
