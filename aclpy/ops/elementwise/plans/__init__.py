"""The host's side of kernels/elementwise: which kernel runs, with what tiles and on what grid."""
