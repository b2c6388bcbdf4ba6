"""A persistent kernel that runs many layers in one launch, on a CPU."""
