"""A user's script, for mypy to read. It is never run. Each wrong line names its mistake."""

from datetime import datetime
from pathlib import Path

import numpy as np

import placelore

atlas = placelore.embed(regions=["a.geojson", Path("b.gpkg")], places="places.csv", samples=0)
atlas = placelore.embed({"blocks": "b.gpkg"}, attributes="census.csv", counts=["people"], dim=64)
atlas = placelore.Atlas.load("town.atlas").update(texts="news.csv", remove=["p17", 4])
atlas.similar("b20", 5, by={"income": 2, "character": 1}, elsewhere=True, geometry=True)
atlas.similar(at=(45, 7.0), radius_m=400)
atlas.profile("old-docks", "ledger-row", categories={"Music": ["live jazz"]}).attrs["notes"]
atlas.sites("coffee shop", own="shops.csv", crs="EPSG:2263")
atlas.map(layer="districts").save("town.html")
for kind in ["region", "place"]:
    atlas.vectors(kind)

guide = placelore.fit("visits.csv", atlas=atlas, rating_scale=(0, 2), epochs=0)
guide = placelore.Guide.load(Path("town.guide"))
guide.recommend(np.int64(17), k=10, near=(45.0, 7.0), within_km=2, category="Bar")
guide.recommend(visited=["p3", "p88"], time=datetime(2026, 3, 6, 19, 30))
placelore.load("town.atlas").search("live jazz")
print(placelore.__version__.split("."), guide.users[0].upper())

placelore.embed(regoins="districts.geojson")  # mistake: call-arg
placelore.embed(places="places.csv", sampels=0)  # mistake: call-arg
atlas.similar("old-docks", elswhere=True)  # mistake: call-arg
atlas.search()  # mistake: call-arg
atlas.predict("rents.csv")  # mistake: call-arg
guide.recommend("u17", k="ten")  # mistake: arg-type
guide.recommend("u17", near=45.0)  # mistake: arg-type
placelore.fit("visits.csv", epochs="many")  # mistake: arg-type
atlas.serach("live jazz")  # mistake: attr-defined
placelore.Guide.load("town.guide").profile("old-docks")  # mistake: attr-defined
placelore.embedd()  # mistake: attr-defined
