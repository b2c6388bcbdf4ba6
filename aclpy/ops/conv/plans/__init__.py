"""The host's side of kernels/conv: which kernel runs, with what tiles and on what grid."""
