"""No file imports itself by way of others.

import-linter's acyclic_siblings would also forbid two subjects that use different files of each other.
"""

import graphlib

import grimp

PLUGINS = "ansible_collections.railwright.fabric.plugins"


def test_nothing_imports_in_a_circle():
    # grimp also counts an import inside a function or under TYPE_CHECKING.
    graph = grimp.build_graph("railwright", PLUGINS, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    try:
        ordered = set(graphlib.TopologicalSorter(imports).static_order())
    except graphlib.CycleError as error:
        raise AssertionError(" is imported by ".join(error.args[1])) from None
    assert {"railwright.lab.api", f"{PLUGINS}.modules.opensm", f"{PLUGINS}.module_utils.opensm.judge"} <= ordered
