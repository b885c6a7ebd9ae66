"""From summaries to parameters. Each estimator is a generator of passes."""
