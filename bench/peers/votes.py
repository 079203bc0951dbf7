"""FAISS over every node of the corpus: the neighbours of a query's nodes vote for their graphs."""

import numpy as np

from bench.peers import compiled
from bench.sweep import Ladder, Setting
from bench.timing import Answer, Client
from harness.progress import announce

LIST_SIZES = [512, 2048]  # nodes in the average inverted list
NEIGHBOURS = [1024, 512, 256, 4096]
PROBED = [1, 4]  # nodes in the lists probed, for each neighbour
VOTED = 16  # about the most graphs that get a vote, for each neighbour
TRAINING = 40  # nodes for each list
VOTE = 0.1  # a vote's least weight, in lengths of the query's average row


class Votes:
    def __init__(self, corpus: compiled.Corpus) -> None:
        import faiss  # absent under --no-peers

        announce(f"Building FAISS's lists ({corpus.workload.name})")
        self.faiss, self.corpus, self.indexes = faiss, corpus, {}
        faiss.omp_set_num_threads(compiled.threads(1))
        graphs = np.repeat(np.arange(len(corpus.workload.corpus)), np.diff(corpus.starts))
        self.ladders: list[Ladder] = []
        for size in LIST_SIZES:
            lists = max(len(corpus.nodes) // size, 1)
            index = self.indexes[lists] = faiss.index_factory(
                corpus.workload.width, f"IVF{lists},Flat"
            )
            index.cp.max_points_per_centroid = TRAINING
            index.train(corpus.nodes)
            index.add_with_ids(corpus.nodes, graphs)
            for k in NEIGHBOURS:
                for probes in sorted({max(k * share // size, 1) for share in PROBED}):
                    variant = {"nlist": lists, "nprobe": probes, "neighbours": k}
                    self.ladders.append(Ladder(variant, k // 2, k * VOTED))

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
