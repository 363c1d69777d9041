"""The verdict on labels where several people have answered, and how good each of them is."""
