"""The graph, the kinds of node and the network that they make."""
