"""Types of area: what is measured of each region, its class, and how types are made and named."""
