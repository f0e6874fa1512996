import numpy as np
import pytest

from shapednet_tf import InputError
from shapednet_tf.network.dinov2 import encoder, patch_embedding
from shapednet_tf.network.weights import dinov2_file

# last_hidden_state[0, ::96, ::128] of transformers 5.27.1's Dinov2Model, for the pictures below after
# ImageNet's normalisation.
TRANSFORMERS = {
    (18, 16): [
        1.503,
        -1.4874,
        4.4581,
        3.148,
        0.5535,
        -1.2082,
        1.5316,
        -2.2921,
        0.3999,
        2.0265,
        -0.922,
        -0.0062,
    ],
    (24, 12): [
        1.5073,
        -1.8115,
        4.3135,
        2.0242,
        -1.578,
        0.9178,
        1.9812,
        -2.626,
        0.9022,
        2.1535,
        -0.7052,
        -0.3772,
    ],
}


def test_the_backbone_gives_what_the_hubs_own_implementation_gives(hub):
    embeddings = [patch_embedding(*grid, f"grid{grid[0]}") for grid in TRANSFORMERS]
    dinov2_file.load_dinov2(backbone := encoder(), *embeddings)
    for embedding, expected in zip(embeddings, TRANSFORMERS.values(), strict=True):
        pictures = np.random.default_rng(0).random((1, *embedding.input_shape[1:]), "float32")
        tokens = np.asarray(backbone(embedding(pictures))["last"])
        np.testing.assert_allclose(tokens[0, ::96, ::128].ravel(), expected, atol=1e-3)


def test_another_file_is_refused(tmp_path, monkeypatch):
    (copy := tmp_path / "model.safetensors").write_bytes(b"other weights")
    monkeypatch.setenv("SHAPEDNET_DINOV2", str(copy))
    with pytest.raises(InputError, match="is damaged, or is not"):
        dinov2_file.dinov2_file.__wrapped__()
