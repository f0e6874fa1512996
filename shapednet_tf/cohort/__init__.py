"""A lab's table and photos: reading, checking, boxing and splitting them. Nothing here needs TensorFlow."""
