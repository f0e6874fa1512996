import numpy as np
import pytest

from shapednet_tf import Predictor, train
from shapednet_tf.images.canvas import read_canvas, stack
from shapednet_tf.inference.served import Served
from shapednet_tf.runtime import cpu_has_bfloat16


@pytest.mark.slow
@pytest.mark.skipif(not cpu_has_bfloat16(), reason="this CPU has no bfloat16")
def test_predict_in_bfloat16_gives_the_answers_of_the_float32_export(twins_table, tmp_path):
    one_look = {"bfloat16_weights": True, "reads_region": False, "mirror_average": False}
    run = train(twins_table, tmp_path, "compact", folds=1, epochs=2, network=one_look)
    assert "rounded to bfloat16" in (tmp_path / "report.html").read_text()
    photos = sorted((twins_table.parent / "photos").iterdir())[:40]
    exported = Served(tmp_path / "saved_model" / "1")
    expected = exported(
        "canvas",
        **stack([read_canvas(p, run.settings.network.canvas_px) for p in photos]),
        inputs=-np.ones((40, 4)),
    )
    records = Predictor(tmp_path).predict(photos)
    assert [record["status"].encode() for record in records] == expected["status"].tolist()
    gaps = np.abs([record["body_fat_pct"] or -1 for record in records] - expected["body_fat_pct"])
    # Records are rounded to 0.01, so a larger gap shows that bfloat16 was used.
    assert 0.006 < gaps.max() < 0.1
