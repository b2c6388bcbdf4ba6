"""Convolution, deconvolution and depthwise convolution."""
