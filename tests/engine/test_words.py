import numpy as np

from qednet.backends.engine.words import hex_words
from qednet.model import oracle
from tests.random_nets import random_net


def test_words_are_the_port_in_hex_at_its_full_width():
    for seed in range(20):
        rng = np.random.default_rng(seed)
        net = random_net(seed, "dense", field_bits=rng.integers(1, 17, size=seed + 1).tolist())
        codes = rng.integers([field.max_code + 1 for field in net.fields], size=(50, seed + 1))
        digits = -(-net.input_width // 4)
        assert hex_words(net, codes) == [f"{word:0{digits}x}" for word in oracle.pack(net, codes)]
