"""A lab's files as they really come, made from twins: two exports, and a camera folder for each person."""

from pathlib import Path

import numpy as np
import pandas as pd
from PIL import ExifTags, Image

from shapednet_tf.twins.write import JPEG_QUALITY, write_twins

SCAN_NOISE_SD = 0.4  # points of fat


def write_lab(folder: str | Path, count: int = 80, seed: int = 0) -> pd.DataFrame:
    """Write `redcap.csv`, `dxa.csv` and `photos/` for a study of two visits.

    Gives the truth, a row a photo.
    """
    folder, random = Path(folder), np.random.default_rng(seed)
    table = write_twins(folder, count=count, seed=seed, scene="varied", views=["front", "left"], follow_up=12)
    rows = pd.read_csv(table)
    table.unlink()
    number, later = rows["subject_id"].factorize()[0], rows["visit"] == 2
    first_day = pd.Timestamp("2025-01-06") + pd.to_timedelta(number // 2, "D")
    rows = rows.assign(
        record_id=number + 1,
        subject_id=[f"BC-{n + 1:03d}" for n in number],
        date=first_day + pd.to_timedelta(84 * later, "D"),
        born=first_day - pd.to_timedelta((rows["age"] * 365.25 + 100).round(), "D"),
    )
    for index, row in rows.iterrows():
        (exif := Image.Exif()).get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = (
            f"{row['date']:%Y:%m:%d} 09:30:00"
        )
        rows.loc[index, "photo"] = name = f"photos/{row['subject_id']}/IMG_{1001 + index}.JPG"
        (folder / name).parent.mkdir(exist_ok=True)
        with Image.open(folder / row["photo"]) as photo:
            photo.save(folder / name, "JPEG", quality=JPEG_QUALITY, exif=exif)
        (folder / row["photo"]).unlink()

    visits = rows.drop_duplicates(["record_id", "visit"])
    once, fat_pct = (
        visits[visits["visit"] == 1],
        visits["body_fat_pct"] + random.normal(0, SCAN_NOISE_SD, len(visits)),
    )
    redcap = {
        "record_id": visits["record_id"],
        "redcap_event_name": visits["visit"].map({1: "baseline_arm_1", 2: "week_12_arm_1"}),
        "first_name": "Twin " + once["record_id"].astype(str),
        "dob": once["born"].dt.strftime("%Y-%m-%d"),
        "sex": once["sex"].map({"male": "1", "female": "2"}),
        "height": (once["height_cm"] / 100).round(3),
        "visit_date": visits["date"].dt.strftime("%Y-%m-%d"),
        "weight": visits["weight_kg"],
        "synthetic": True,
    }
    dxa = {
        "IDENTIFIER1": visits["subject_id"],
        "LAST_NAME": "Synthetic",
        "SCAN_DATE": visits["date"].dt.strftime("%m/%d/%Y 10:15"),
        "WBTOT_FAT": (10 * fat_pct * visits["weight_kg"]).round(1),
        "WBTOT_PFAT": fat_pct.round(2),
    }
    for name, columns in {"redcap.csv": redcap, "dxa.csv": dxa}.items():
        pd.DataFrame(columns).to_csv(folder / name, index=False)
    return rows
