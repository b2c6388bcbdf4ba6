"""The host's side of kernels/resize: which kernel runs, with what tiles and on what grid."""
