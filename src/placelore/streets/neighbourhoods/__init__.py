"""Named neighbourhoods that cover the built-up ground of a street map.

``drawing`` takes the steps in turn: ``ground`` finds what is built up, ``seeds`` chooses the
boundaries and quarters, ``blocks`` cuts the ground along its streets, ``growing`` shares the blocks
out, and ``naming`` gives each area a name of its own. They work on a flat ``plane``, in kilometres.
"""
