"""Linear Gaussian nodes. `methods` lists the ways to fit them, each of which has its own file."""
