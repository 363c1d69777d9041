"""`--tags`: the tags of a dataset, in the form in which its source wrote them."""
