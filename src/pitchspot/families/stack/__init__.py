"""The stack model: EfficientNetV2 on stacks of three grey frames, mixed over time."""
