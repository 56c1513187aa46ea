"""The life cycle of findings. Only this package decides what is new, fixed or a regression.

Begin with `model`, then `reconcile`, which decides for one page. `recording` stores those
decisions, `publish` makes an audit of them, and `result` is what every output reads.
`compare` pairs the pages of two stored audits, and `comparison` gathers what differs into lines.
"""
