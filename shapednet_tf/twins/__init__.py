"""Twins: rendered 3D bodies that have a person's measures. They are synthetic, and never stand for people."""

from shapednet_tf.twins.photo import photograph
from shapednet_tf.twins.population import draw_people
from shapednet_tf.twins.shot import Photo
from shapednet_tf.twins.write import write_twins

__all__ = ["Photo", "draw_people", "photograph", "write_twins"]
