"""The questions that an audit answers. Each takes arrays and returns arrays.

    labels/      Is the given label wrong?                 judge.judge_labels
    tags/        Is a tag forgotten, or stray?            judge.judge_tags
    off_topic/   Does the image belong to no class?        judge.judge_topics
    copies/      Which files show the same picture?        judge.judge_copies
    defects/     Is the file blurry, dark, blank or tiny?  judge.judge_defects
    shortcuts/   Does a class show without its subject?    judge.judge_shortcuts

`features/` holds the arithmetic that they share. docs/verdicts.md explains the methods.

In shapes, N is the number of images and C is the number of classes. Each image is judged between
K candidate classes, so that no array is N × C. A label is a class index, or -1 where there is none.
A `train_mask` is true for the rows whose labels may be learnt from.
"""
