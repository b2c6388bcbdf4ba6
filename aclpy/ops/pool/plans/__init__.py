"""The host's side of kernels/pool: which kernel runs, with what tiles and on what grid."""
