"""Graph and model files, as text in and text out."""
