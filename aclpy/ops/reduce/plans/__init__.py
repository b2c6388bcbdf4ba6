"""The host's side of kernels/reduce: which kernel runs, with what tiles and on what grid."""
