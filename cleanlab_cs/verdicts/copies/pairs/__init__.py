"""How two files are related, judged from their pixels. The entry point is `relation.compare`.

Every threshold in this folder was chosen by hand, on the benchmark sets `copies-woof`,
`copies-cifair`, `products`, `flowers` and Fashion-MNIST, and on the drawings in `tests/drawing.py`.
"""
