"""The host's side of kernels/movement: which kernel runs, with what tiles and on what grid."""
