"""Which tags were forgotten, and which do not belong?

In shapes, T is the number of tags. A table of `states` is N × T, with 1 where an image has the
tag, 0 where it has not, and -1 where that is not known. A cell is one image and one tag.
"""
