"""Pure: URLs and the ways a site reveals them."""
