"""Plain data that every layer uses: tensor metadata, quantization, plans and targets."""
