import random

from etlmgmt_spark.model.behind import Behind
from etlmgmt_spark.model.graph import reachable


def test_it_finds_what_a_walk_finds_in_any_order_and_through_cycles():
    for seed in range(50):
        rng = random.Random(seed)
        providers = {node: rng.sample(range(30), rng.randrange(3)) for node in range(30)}
        behind = Behind(providers, lambda node: node % 3 == 0)
        for end in providers:
            walked = reachable([end], providers.__getitem__)
            assert behind.of([end]) == {node for node in walked if node % 3 == 0}


def test_a_chain_is_walked_once_for_all_the_ends_that_leave_it():
    size, asked = 1000, []
    providers = {n: [n - 1] for n in range(1, size)} | {size + n: [n] for n in range(size)}
    behind = Behind(providers, lambda node: asked.append(node) or node == 0)
    assert {behind.of([size + n]) for n in range(size)} == {frozenset([0])}
    assert len(asked) < 5 * size
