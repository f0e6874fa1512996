"""ShapedNet for TensorFlow: find the person in a photo and estimate their body fat."""

__version__ = "0.1.0"
