import numpy as np
import pytest
import shapely

from placelore.inputs.options import ReadOptions
from placelore.streets.build import street_map


@pytest.fixture(scope="session")
def port(port_extract):
    return street_map(port_extract, ReadOptions(), np.array([shapely.box(10, 0, 10.02, 0.02)]))
