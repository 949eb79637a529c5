"""No imports form a circle, not even those inside a function or for the type checker alone."""

from graphlib import TopologicalSorter

import grimp


def test_the_modules_can_be_put_in_order():
    graph = grimp.build_graph("placelore", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    in_order = list(TopologicalSorter(imports).static_order())  # A circle raises CycleError.
    assert in_order.index("placelore.errors") < in_order.index("placelore.api.atlas")
