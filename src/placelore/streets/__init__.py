"""A simplified street map from OpenStreetMap: for features, names, walking and drawing."""
