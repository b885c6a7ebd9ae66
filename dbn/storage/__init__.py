"""Files and object stores: listing, Parquet to blocks, and whole-object writes."""
