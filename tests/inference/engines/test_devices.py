"""A GPU that is absent, unsupported or broken. torch is told that it has one, and computes on the CPU."""

from importlib.util import find_spec

import numpy as np
import pytest
import torch

import reviewmill
from reviewmill.api import scoring as api_scoring
from reviewmill.inference import encoder, token_vectors
from reviewmill.inference.checkpoints import bundled_checkpoint
from reviewmill.inference.engines import devices
from reviewmill.inference.engines.devices import DeviceError
from reviewmill.inference.engines.onnx import OnnxEngine
from reviewmill.inference.engines.torch.engine import TorchEngine
from reviewmill.inference.engines.torch.packing import mixed_precision
from reviewmill.inference.engines.torch.pretrained import Pretrained
from reviewmill.pipeline import Pipeline, load_pipeline
from reviewmill.pipeline.running import SLICE_CHARACTERS
from reviewmill.settings import Settings
from reviewmill.settings.models import ModelSettings
from tests.pipeline.toys import Toy, pipeline_of, reviews_of

WINDOW = np.array([1, 2, 3])


class Embedding(Toy):
    def analyze(self, batch):
        return [
            [reviewmill.Finding(value=len(tokens.vectors), data=tokens.vectors.dtype.name)]
            for tokens in token_vectors(batch)
        ]


class Scripted(torch.nn.Module):
    """A network that gives each of these values in turn."""

    device = torch.device("cpu")

    def __init__(self, *values):
        super().__init__()
        self.values = iter(values)

    def encode_for_scoring(self, windows):
        return [torch.full((3, 1), next(self.values))]


@pytest.fixture
def gpu(monkeypatch):
    """Gives a function that brings on a fault."""

    def fail(error):
        def encode(network, windows):
            raise error

        monkeypatch.setattr(Pretrained, "encode_for_scoring", encode)

    def bring_on(fault):
        match fault:
            case "no kernels":
                fail(
                    RuntimeError("CUDA error: no kernel image is available\nCompile with TORCH_USE_CUDA_DSA")
                )
            case "no memory":
                fail(torch.OutOfMemoryError("CUDA out of memory"))
            case "old driver":
                monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
            case "no transformers":
                monkeypatch.setattr(
                    devices, "find_spec", lambda name: name != "transformers" and find_spec(name)
                )

    monkeypatch.setattr(devices.shutil, "which", lambda name: name)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.nn.Module, "cuda", lambda network: network)
    monkeypatch.setattr(encoder, "_loaded", {})
    monkeypatch.setattr(api_scoring, "_loaded", {})
    devices._warn_once.cache_clear()
    return bring_on


def engine_for(device):
    return encoder.load_encoder(bundled_checkpoint() / "encoder", ModelSettings(device=device)).engine


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("no kernels", "no kernel image is available. "),
        ("no memory", "out of memory"),
        ("old driver", "driver"),
        ("no transformers", "needs transformers"),
    ],
)
def test_a_gpu_that_cannot_start_stops_cuda_and_sends_auto_to_the_cpu(gpu, caplog, fault, cause):
    gpu(fault)

    with pytest.raises(DeviceError, match=cause):
        engine_for("cuda")
    assert isinstance(engine_for("auto"), OnnxEngine)

    [said] = [record.message for record in caplog.records if record.name == devices.__name__]
    assert cause in said
    assert "Going on with the CPU" in said


@pytest.mark.parametrize("fault", ["no kernels", "no memory"])
def test_a_gpu_that_breaks_in_use_blames_no_review(gpu, fault):
    pipeline = pipeline_of(Embedding())
    assert pipeline.run(reviews_of("Fine so far."))[0]["toy"].status == "scored"
    assert isinstance(engine_for("auto"), TorchEngine)

    gpu(fault)

    with pytest.raises(DeviceError, match="CUDA"):
        pipeline.run(reviews_of("One.", "Two."))


def test_a_gpu_finds_what_a_cpu_does_and_hands_vectors_over_only_when_asked(gpu, monkeypatch):
    reviews = [
        reviewmill.Review("The waiter was rude, but the soup was delicious.", title="Lovely soup"),
        reviewmill.Review("The app crashes when I log in. " * 20),
        reviewmill.Review("\u200b"),
    ]
    fetch, fetched = TorchEngine.fetch, []
    monkeypatch.setattr(TorchEngine, "fetch", lambda *given: fetched.append(True) or fetch(*given))

    def findings(device):
        results = reviewmill.analyze(reviews, device=device)
        return [[(row.analyzer, row.label, row.start_char) for row in each.findings] for each in results]

    assert findings("cuda")[0] == findings("cpu")[0]
    assert not fetched
    on_gpu, on_cpu = (
        reviewmill.analyze(reviews, device=each, extra=[Embedding()]) for each in ("cuda", "cpu")
    )
    assert fetched
    for one, other in zip(on_gpu[:2], on_cpu[:2], strict=True):
        assert one.expected_stars == pytest.approx(other.expected_stars, abs=0.1)
        assert [row for row in one.findings if row.analyzer == "toy"] == [
            row for row in other.findings if row.analyzer == "toy"
        ]


def test_a_gpu_takes_many_reviews_in_one_pass_and_embeds_a_sentence_of_no_tokens(gpu, monkeypatch):
    pipeline, passes = load_pipeline(Settings(device="cuda")), []
    pipeline.setup()
    encode = TorchEngine.encode_texts
    monkeypatch.setattr(TorchEngine, "encode_texts", lambda *given: passes.append(True) or encode(*given))

    pipeline.run(reviews_of(*(f"The lid is {word}." + " " * SLICE_CHARACTERS for word in ("bad", "good"))))
    assert len(passes) == 1
    assert len(pipeline.analyzers["statements"].embed(["\u200b", "It leaks"])) == 2


def test_token_vectors_runs_where_the_settings_say(gpu):
    settings = ModelSettings(device="cpu", threads=3)

    Pipeline([Embedding()], {"toy": "1"}, settings).run(reviews_of("Fine."))

    [loaded] = encoder._loaded.values()
    assert loaded is encoder.load_encoder(bundled_checkpoint() / "encoder", settings)
    assert isinstance(loaded.engine, OnnxEngine)


@pytest.mark.parametrize(
    ("has_bfloat16", "scoring", "expected"),
    [(True, True, torch.bfloat16), (False, True, torch.float16), (False, False, None)],
)
def test_a_gpu_without_bfloat16_scores_in_float16_but_does_not_train_in_it(
    monkeypatch, has_bfloat16, scoring, expected
):
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **options: has_bfloat16)
    monkeypatch.setattr(torch, "autocast", lambda device, dtype, enabled=True: dtype if enabled else None)

    assert mixed_precision(torch.device("cuda"), scoring=scoring) == expected


def test_an_overflow_is_worked_out_again_and_is_never_a_result():
    [encoding] = TorchEngine(Scripted(torch.inf, 2.0)).encode_texts([[WINDOW]], slice(None))
    assert encoding.vectors.tolist() == [[2.0]] * 3

    with pytest.raises(DeviceError, match="not numbers"):
        TorchEngine(Scripted(torch.nan, torch.nan)).encode_texts([[WINDOW]], slice(None))
