"""The host's side of kernels/index: which kernel runs, with what tiles and on what grid."""
