"""How we behave towards a site: robots.txt, pace, identity and boundaries."""
