"""Regions, described by what lies in and round them."""
