"""Label real photos with two large hub models: python tools/label_with_teachers.py DATA_FOLDER WORK_FOLDER

It needs PyTorch, torchvision, timm and transformers, and not this package. It writes:

- passers_by.csv: the people whom DETR sees in each street photo, since those masks mark only the subject.
- home_masks/: SAM's mask of each home photo, from DETR's box. They score the finder, and never train it.
"""

import sys
from pathlib import Path

import pandas as pd
import torch
from PIL import Image, ImageOps
from transformers import Sam2Model, Sam2Processor, pipeline

DETECTOR, SEGMENTER = "facebook/detr-resnet-50", "facebook/sam2.1-hiera-tiny"
MIN_SCORE = 0.5


def main(data: Path, work: Path) -> None:
    detector = pipeline("object-detection", DETECTOR)
    detector.image_processor.size = {"shortest_edge": 480, "longest_edge": 720}

    def people(image: Image.Image) -> list[list[float]]:
        found = detector(image, threshold=MIN_SCORE)
        return [[*thing["box"].values(), thing["score"]] for thing in found if thing["label"] == "person"]

    (work / "home_masks").mkdir(parents=True, exist_ok=True)
    photos = pd.read_csv(data / "street_people/index.csv")["photo"]
    rows = [[photo, *box] for photo in photos for box in people(Image.open(data / "street_people" / photo))]
    columns = ["photo", "x_min", "y_min", "x_max", "y_max", "score"]
    pd.DataFrame(rows, columns=columns).to_csv(work / "passers_by.csv", index=False)

    processor, segmenter = Sam2Processor.from_pretrained(SEGMENTER), Sam2Model.from_pretrained(SEGMENTER)
    for path in sorted((data / "home_photos/photos").iterdir()):
        image = ImageOps.exif_transpose(Image.open(path)).convert("RGB")
        box = max(people(image), key=lambda box: box[3] - box[1])[:4]
        inputs = processor(image, input_boxes=[[box]], return_tensors="pt")
        with torch.no_grad():
            logits = segmenter(**inputs, multimask_output=False).pred_masks
        mask = processor.post_process_masks(logits, inputs["original_sizes"])[0][0, 0]
        Image.fromarray(mask.numpy()).save(work / "home_masks" / f"{path.stem}.png")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
