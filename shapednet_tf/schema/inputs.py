"""The measures that a model may read beside the photo, and the estimators that result."""

USUAL_INPUTS = ("sex", "age", "height_cm", "weight_kg")
SEX_CODES = {"male": 0.0, "female": 1.0}
PHOTO, PHOTO_AND_INPUTS, INPUTS_ALONE = ESTIMATORS = ("photo", "photo_and_inputs", "inputs_alone")
GIVEN_INPUTS = " | inputs"  # ends the name of a pretrained output that is meant to be read beside them
