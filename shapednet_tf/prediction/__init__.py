"""From photos to records, through an exported model. It loads TensorFlow only for a model that needs it."""
