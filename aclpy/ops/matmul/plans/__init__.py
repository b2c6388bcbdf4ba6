"""The host's side of kernels/matmul: which kernel runs, with what tiles and on what grid."""
