"""Is a box of the wrong class, spurious or loose, and is one missing?"""
