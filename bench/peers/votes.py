"""FAISS over every node of the corpus: the neighbours of a query's nodes vote for their graphs."""

from collections.abc import Sequence

import numpy as np

from bench.peers import compiled
from bench.sweep import Setting
from bench.timing import Answer, Client
from harness.progress import announce

LIST_SIZES = [2048, 512]  # nodes in the average inverted list
NEIGHBOURS = [1024, 256, 4096]
PROBED = [1, 4]  # nodes in the lists probed, for each neighbour
TRAINING = 40  # nodes for each list
VOTE = 0.1  # a vote's least weight, in lengths of the query's average row


class Votes:
    def __init__(self, corpus: compiled.Corpus) -> None:
        import faiss  # only the peers suite installs it

        announce(f"Building FAISS's lists ({corpus.workload.name})")
        self.faiss, self.corpus, self.indexes = faiss, corpus, {}
        faiss.omp_set_num_threads(compiled.threads(1))
        graphs = np.repeat(np.arange(len(corpus.workload.corpus)), np.diff(corpus.starts))
        variants = []
        for size in LIST_SIZES:
            lists = max(len(corpus.nodes) // size, 1)
            index = self.indexes[lists] = faiss.index_factory(
                corpus.workload.width, f"IVF{lists},Flat"
            )
            index.cp.max_points_per_centroid = TRAINING
            index.train(corpus.nodes)
            index.add_with_ids(corpus.nodes, graphs)
            for k in NEIGHBOURS:
                probes = sorted({max(k * share // size, 1) for share in PROBED})
                variants += [{"nlist": lists, "nprobe": n, "neighbours": k} for n in probes]
        self.variants: Sequence[Setting] = variants

    def clients(self, setting: Setting, count: int) -> list[Client]:
        index, threads = self.indexes[int(setting["nlist"])], compiled.threads(count)
        index.nprobe = setting["nprobe"]
        size, candidates = len(self.corpus.workload.corpus), int(setting["candidates"])

        def search(query: np.ndarray) -> Answer:
            self.faiss.omp_set_num_threads(threads)  # a setting of the calling thread
            squares, graphs = index.search(query, setting["neighbours"])
            base = VOTE * float(np.linalg.norm(query, axis=1).mean())
            voted = compiled.vote(graphs, np.sqrt(squares), base, size, candidates)
            return self.corpus.rerank(query, voted, threads)

        return [search] * count
