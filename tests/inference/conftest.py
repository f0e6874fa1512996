import io

import pytest
from PIL import Image


@pytest.fixture(scope="session")
def encode():
    def encoded(image, format, orientation=None, **options):
        """The image as a file that shows it upright once `orientation` is heeded."""
        undo = {2: "FLIP_LEFT_RIGHT", 3: "ROTATE_180", 4: "FLIP_TOP_BOTTOM", 5: "TRANSPOSE"}
        undo |= {6: "ROTATE_90", 7: "TRANSVERSE", 8: "ROTATE_270"}
        if orientation:
            image = image.transpose(Image.Transpose[undo[orientation]]) if orientation > 1 else image
            (exif := Image.Exif())[0x0112] = orientation
            exif.endian = options.pop("endian", ">")
            options["exif"] = exif.tobytes()
        image.save(file := io.BytesIO(), format, **options)
        return file.getvalue()

    return encoded
