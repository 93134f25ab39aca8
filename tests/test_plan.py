"""What nmtx chooses for a few corpora, budgets and machines. A change here changes every user's default."""

from types import SimpleNamespace

import pytest

from nmtx.data.corpus import Manifest
from nmtx.training.plan import Power, make_plan
from nmtx.training.settings import Settings

LAPTOP, GPU = Power(100e9), Power(60e12, 1, 80 << 30)


def plan_for(pairs, length, pieces, power, **budget):
    part = {"name": "a", "pairs": pairs, "source_tokens": pairs * length, "target_tokens": pairs * length, "weight": 1}
    manifest = Manifest(
        fingerprint="",
        family="nmtx",
        languages={"source": {"language": "zh"}, "target": {"language": "en"}},
        source_vocabulary=pieces,
        target_vocabulary=pieces,
        long_source=3 * length,
        parts=[part],
        valid_pairs=min(1000, pairs // 10),
    )
    corpus = SimpleNamespace(manifest=manifest, vocabularies=SimpleNamespace(shared=False))
    return make_plan(Settings(budget=budget), corpus, power, None)


@pytest.mark.parametrize(
    ("corpus", "power", "budget", "expected"),
    [
        ((500, 8, 1000), LAPTOP, {}, (96, 1024, 0.3, 1500)),
        ((26_000, 8, 3500), LAPTOP, {"time": "45s"}, (96, 1280, 0.02, 45)),
        ((26_000, 8, 3500), LAPTOP, {}, (192, 2816, 0.24, 1500)),
        ((5_000_000, 25, 32_000), LAPTOP, {}, (256, 4352, 0.0, 24_180)),
        ((5_000_000, 25, 32_000), GPU, {}, (512, 13_440, 0.08, 4860)),
    ],
)
def test_width_batch_dropout_and_time(corpus, power, budget, expected):
    plan = plan_for(*corpus, power, **budget)
    assert (plan.network.d_model, plan.recipe.batch_tokens, plan.recipe.dropout, plan.budget.seconds) == expected
