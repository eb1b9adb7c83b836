"""The stored reviews: what stands now, how it came to, and what is kept out.

`versions` has the rule for which version stands, `current` stores its outcome, and `history` keeps what it
takes to undo a load.
"""
