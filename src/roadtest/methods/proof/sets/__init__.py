"""Set arithmetic. NumPy code is recorded once as a tape, which a kernel then runs on many cells.

`values` and `arrays` record, into a `graph`; `tape` orders the result; `machine` runs its `operations` on
affine `forms`. A careful run adds `hulls` as `facts`, on which `simplex` works, and reduces by `folding`.
"""
