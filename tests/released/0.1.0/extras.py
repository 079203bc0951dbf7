"""All that release 0.1.0 offers for pictures and PyTorch."""

import matplotlib.pyplot as plt
import psycopg
import torch

import graphhash
from graphhash import plot
from graphhash.torch import NSALoss, TransportDistance

X = torch.tensor([[1, 0, 2], [4, 9, 1], [0, 5, 13], [17, 2, 6.5]], dtype=torch.float64)
Y = torch.tensor([[7, 1], [2, 3], [5, 12], [19, 4]], dtype=torch.float64)
conn = psycopg.connect("", autocommit=True)


def use_tensors():
    graphhash.register(conn)
    print("tensor", conn.execute("SELECT %s::text", [Y.bfloat16()]).fetchone())
    print("load", graphhash.load(conn, "graphs", X, batch=torch.tensor([0, 0, 1, 1])))
    print(conn.execute("SELECT id, embedding::text FROM graphs ORDER BY id").fetchall())


def use_pictures():
    cells = [(1, 10, 0.5), (1, 20, 0.25), (2, 10, None), (2, 20, 0.125)]
    print("heatmap", plot.heatmap(cells).images[0].get_array().tolist())
    for line in plot.convergence(cells).lines:
        print("convergence", line.get_label(), line.get_xydata().tolist())
    rows = conn.execute("SELECT * FROM graph_matching('[[3],[1],[7]]', '[[7],[3]]')").fetchall()
    edges = [[0, 1], [1, 2]], [[0], [1]]
    print("matching", sorted(text.get_text() for text in plot.matching(rows, *edges).texts))

    _, (left, middle, right) = plt.subplots(1, 3)
    drawn = [
        plot.heatmap(rows=cells, ax=left),
        plot.convergence(rows=cells, ax=middle),
        plot.matching(
            rows=rows,
            graph_edges=edges[0],
            query_edges=edges[1],
            graph_labels="CNO",
            query_labels="OC",
            ax=right,
        ),
    ]
    print("axes", drawn == [left, middle, right], sorted(text.get_text() for text in right.texts))


def use_transport():
    graph = X.clone().requires_grad_()
    query = torch.tensor([[3, 8, 3], [1.5, 4, 12]], dtype=torch.float64)
    distance = TransportDistance()(graph, query)
    distance.backward()
    print("transport", distance.item(), graph.grad.tolist())
    print("costs", TransportDistance(0.5, 2)(X[None], query[:, None, None]).tolist())
    masked = TransportDistance(insert_cost=0, delete_cost=2).forward(
        graph=X,
        query=query,
        graph_mask=torch.tensor([True, True, False, True]),
        query_mask=torch.tensor([False, True]),
    )
    print("masks", masked.item())


def use_nsa():
    x = X.clone().requires_grad_()
    loss = NSALoss()(x, Y)
    loss.backward()
    print("nsa", loss.item(), x.grad.tolist())
    robust = NSALoss(quantile=0.9, center=True)
    print("options", robust(X, Y).item(), NSALoss(0.9, True)(X, Y).item())
    scale = robust.scale(points=X)
    print("scales", scale.item(), robust.forward(x=X, y=Y, x_scale=scale, y_scale=20).item())
    print("geodesic", NSALoss(geodesic=True)(X, torch.cdist(Y, Y)).item())


use_tensors()
use_pictures()
use_transport()
use_nsa()
conn.close()
