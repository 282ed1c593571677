import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.railwright.fabric.plugins.module_utils.validation.search import GroupResult, Search, halves


def searched(count, speed, mark=65):
    def measure(groups):
        members = [node for group in groups for node in group]
        assert len(members) == len(set(members)), "the groups of a round must be disjoint"
        assert all(len(group) > 1 for group in groups)
        figures = [speed({int(node) for node in group}) for group in groups]
        return [GroupResult(figure, figure is not None and figure < mark) for figure in figures]

    search = Search(measure)
    search.run(halves([str(node) for node in range(count)]))
    return search


@pytest.mark.parametrize("count", [3, 4, 5, 7, 16, 18])
@pytest.mark.parametrize("figure", [50, None])
def test_one_slow_or_failing_node_is_found_wherever_it_is(count, figure):
    for slow in range(count):
        search = searched(count, lambda group, slow=slow: figure if slow in group else 100)
        assert (list(search.confirmed), search.suspects, search.slow_together) == ([str(slow)], [], [])
        assert search.confirmed[str(slow)].group[1] in search.good


def test_1250_nodes_take_a_logarithmic_number_of_rounds():
    search = searched(1250, lambda group: 50 if 777 in group else 100)
    assert (list(search.confirmed), search.rounds) == (["777"], 10)


@given(st.integers(2, 70).flatmap(lambda count: st.tuples(st.just(count), st.sets(st.integers(0, count - 1)))))
def test_no_good_node_is_confirmed_and_no_slow_one_cleared(case):
    count, slow = case
    search = searched(count, lambda group: 50 if group & slow else 100)
    assert set(map(int, search.confirmed)) <= slow <= set(map(int, [*search.confirmed, *search.suspects]))
    assert search.rounds <= 2 * math.log2(count) + 4


def test_a_node_above_the_mark_is_still_slow_beside_its_peers():
    assert list(searched(16, lambda group: 70 if 5 in group else 100).confirmed) == ["5"]


def test_a_healthy_cluster_takes_one_round():
    assert searched(16, lambda group: 100).rounds == 1


def test_slow_links_between_good_nodes_blame_no_node():
    search = searched(16, lambda group: 40 if {0, 7} <= group else 100)
    assert (search.confirmed, search.suspects, search.slow_together) == ({}, [], [tuple("01234567")])
