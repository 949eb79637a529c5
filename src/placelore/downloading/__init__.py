"""From a city's name to its OpenStreetMap extract."""
