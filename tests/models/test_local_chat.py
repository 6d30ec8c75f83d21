import numpy as np
import pytest
import torch
import transformers

import rsasim as rs
from tests.devices import DEVICE
from tests.helpers import hiss, pipeline, rows

CHAT = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    """Qwen2-Audio's own classes and template, with random weights: no trained audio LLM is small enough for a test."""
    folder = tmp_path_factory.mktemp("tiny")
    tokenizer = transformers.AutoTokenizer.from_pretrained(CHAT)
    tokenizer.add_special_tokens({"additional_special_tokens": ["<|AUDIO|>", "<|audio_bos|>", "<|audio_eos|>"]})
    transformers.Qwen2AudioProcessor(transformers.WhisperFeatureExtractor(), tokenizer).save_pretrained(folder)
    audio = {
        "d_model": 16,
        "encoder_layers": 1,
        "encoder_attention_heads": 2,
        "encoder_ffn_dim": 16,
        "num_mel_bins": 80,
    }
    text = {"hidden_size": 64, "intermediate_size": 64, "num_hidden_layers": 2, "vocab_size": len(tokenizer)}
    text |= {"num_attention_heads": 2, "num_key_value_heads": 2}
    config = transformers.Qwen2AudioConfig(
        audio_config=audio, text_config=text, audio_token_index=tokenizer.convert_tokens_to_ids("<|AUDIO|>")
    )
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        network = transformers.Qwen2AudioForConditionalGeneration(config)
        for weights in network.parameters():
            torch.nn.init.normal_(weights, std=0.5)
    network.save_pretrained(folder)
    return folder


def test_an_audio_llm_is_given_the_audio_and_the_prompt(tiny, clip):
    model = rs.LocalChat(tiny, max_tokens=8, system="Listen.")
    noise = hiss(clip.duration_s)
    requests = [
        rs.Request(audio, 16000, text)
        for audio, text in [(clip.audio, "a"), (noise, "a"), (clip.audio, "Say who speaks. " * 9)]
    ]
    outputs = model.answer([*requests, rs.Request(clip.audio, 16000, "a", (noise,)), requests[0]], DEVICE)
    assert (len(set(outputs)), outputs[0]) == (4, outputs[-1])


def test_sampling_repeats_and_leaves_the_global_generator_alone(tiny):
    def states():
        return [state.tolist() for state in (torch.get_rng_state(), *torch.cuda.get_rng_state_all())]

    model, before = rs.LocalChat(tiny, max_tokens=8, temperature=2), states()
    first, other, again = model.answer([rs.Request.of_text("a", seed) for seed in (0, 1, 0)], DEVICE)
    assert first == again != other
    assert states() == before


def test_audio_that_the_processor_would_cut_is_a_failed_call(tiny, clip, tmp_path):
    long = rs.Clip.from_array(np.resize(clip.audio, 31 * 16000), 16000, id="long", text="a")
    rs.sweep([clip, long], rs.Pipeline(), models={"m": rs.LocalChat(tiny, max_tokens=2)}, out=tmp_path, progress=False)
    assert [row["error"] for row in rows(tmp_path / "predictions.jsonl")] == [
        "ValueError: the model would hear only the first 30 s",
        None,
    ]


@pytest.mark.parametrize(("dtype", "calls"), [("auto", 2), ("float32", 1)])
def test_outputs_serve_another_device_only_at_the_same_precision(tiny, clip, tmp_path, dtype, calls):
    models = {"m": rs.LocalChat(tiny, max_tokens=1, dtype=dtype)}
    for device in ("cpu", "cpu:0"):
        rs.sweep([clip], rs.Pipeline(), models=models, out=tmp_path, device=device, overwrite=True, progress=False)
    assert len(rows(tmp_path / "outputs.jsonl")) == calls


def test_a_text_model_answers_text_and_is_refused_audio(clips, tmp_path):
    model = rs.LocalChat(CHAT, max_tokens=10)
    assert "Paris" in model.answer([rs.Request.of_text("What is the capital of France?")], DEVICE)[0]
    with pytest.raises(rs.ConfigError, match="takes only text"):
        rs.sweep(clips, pipeline(), models={"m": model}, out=tmp_path / "out")
    with pytest.raises(rs.ConfigError, match="not a speech recogniser"):
        rs.Recognizer(CHAT).describe()
    with pytest.raises(rs.ConfigError, match="no chat template"):
        rs.LocalChat("openai/whisper-tiny").describe()
