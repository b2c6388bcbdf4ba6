"""One converter for each ONNX operator, by family. Importing a family enters it in the table."""

from aclpy.importers.onnx.operators import conditions, dense, elementwise, movement, quantized, resize, shapes, windows

__all__ = ["conditions", "dense", "elementwise", "movement", "quantized", "resize", "shapes", "windows"]
