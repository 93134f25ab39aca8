"""Numbers, whose form changes between languages while their value must not: one reader, one writer and one check.

A rule must never do worse than no rule. So an expression is taken whole, with its sign, range, scale and unit, and is
converted only if all of it reads in one way. Otherwise it is carried over as typed, or left whole to the model.
"""
