"""All that hone takes from Hugging Face's packages: exports, samples, labels and metrics.

The C library starts `server` as a process of its own. Nothing here loads that library.
"""
