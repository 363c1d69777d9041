"""Arrays in, arrays out: error probabilities, copies and outliers. No network is seen here.

N is the number of images and C of classes. Each image is judged between K candidate classes,
so nothing is N × C or C × C. `given` is a class index, or -1 for an image with no usable label.
"""
