"""What scanners and study databases call their columns, and which columns a cohort is made of."""

import re

from shapednet_tf.schema.columns import BOX, KNOWN_COLUMNS
from shapednet_tf.schema.measures import BODY_FAT

# Their names, with ours. Hologic's lean mass includes bone, and its masses are always in grams.
HOLOGIC = {
    "wbtot_pfat": BODY_FAT,
    "wbtot_fat": "fat_kg",
    "wbtot_lean": "ffm_kg",
    "wbtot_mass": "dxa_mass_kg",
    "trunk_fat": "trunk_fat_kg",
    "vfat_mass": "visceral_fat_kg",
    "vfat_volume": "visceral_fat_cm3",
    "android_percent_fat": "android_fat_pct",
    "gynoid_percent_fat": "gynoid_fat_pct",
}
# Region %Fat is a share of all the mass, as Hologic's is. Tissue %Fat leaves bone out, and so reads higher.
GE_LUNAR = {
    "total_region_pct_fat": BODY_FAT,
    "region_pct_fat": BODY_FAT,
    "total_tissue_pct_fat": "tissue_fat_pct",
    "tissue_pct_fat": "tissue_fat_pct",
    "android_region_pct_fat": "android_fat_pct",
    "gynoid_region_pct_fat": "gynoid_fat_pct",
    "total_fat_mass": "fat_kg",
    "total_lean_mass": "lean_kg",
    "total_fat_free_mass": "ffm_kg",
    "total_total_mass": "dxa_mass_kg",
}
INBODY = {"pbf_percent_body_fat": "bia_fat_pct"}
MAKERS = (HOLOGIC, GE_LUNAR, INBODY)

COMPOSITION = (
    *dict.fromkeys(ours for maker in MAKERS for ours in maker.values() if ours != BODY_FAT),
    *("fat_mass_kg", "fat_free_mass_kg", "lean_mass_kg", "bone_kg"),
    *("limb_fat_kg", "limb_lean_kg", "alm_kg", "vat_cm3"),
)
# A person's ethnicity and their arm of the study, which hold for all their visits.
GROUPS = (
    *("ethnicity", "ethnic_group", "race", "race_ethnicity"),
    *("arm", "study_arm", "study_group", "treatment_arm", "treatment_group"),
)
STATION_TABLE = "cohort.csv"  # in the folder of `app --collect`
OF_A_PHOTO = ("photo", "view", *BOX)
PASSED_ON = (*(name for name in KNOWN_COLUMNS if name not in OF_A_PHOTO), *COMPOSITION, *GROUPS)

BIRTH = re.compile(r"dob|d_o_b|birth_?(date|day)|date_?of_?birth|date_birth|born")
DATE = re.compile(r"(^|_)(date|dt)(_|$)|^(scan|visit|exam|measure|recorded)date$")
DAY_OF_MEASURING = re.compile(r"scan|visit|exam|measur|assess|acq|dxa|test")
