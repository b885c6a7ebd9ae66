"""Times dbn beside the decoding of its input and beside other tools."""
