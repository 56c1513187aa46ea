"""Whether markup uses schema.org's terms as schema.org defines them."""
