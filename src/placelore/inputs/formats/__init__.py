"""Bytes to a raw table: delimited text, JSON, spreadsheets, GDAL and OpenStreetMap."""
