"""The default estimate of one column, in compiled code: cells, the smoother and the curve."""
