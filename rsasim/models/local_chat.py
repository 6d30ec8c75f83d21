"""Audio LLMs and text LLMs on this machine, through transformers' chat templates."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from rsasim.audio import Audio, resample
from rsasim.errors import ConfigError
from rsasim.files import Json
from rsasim.models.checkpoint import DTYPES, Checkpoint, inference
from rsasim.models.model import Model, Request
from rsasim.settings import PathLike, choice, integer, number, title


class LocalChat(Model):
    """A chat model such as Qwen2-Audio. One that takes only text can be a judge, or the LLM of a `Cascade`.

    Args:
        path: A name on Hugging Face, or a folder.
        system: A system prompt.
        temperature: 0 decodes greedily. Above that it samples, with a fixed seed.
        dtype: ``auto`` is the checkpoint's own on a GPU, and ``float32`` on a CPU.
    """

    def __init__(
        self,
        path: PathLike,
        *,
        system: str | None = None,
        max_tokens: int = 1024,
        temperature: float = 0.0,
        dtype: str = "auto",
    ) -> None:
        self._checkpoint = Checkpoint(path, "local_chat")
        self._settings: Json = {
            "system": None if system is None else title("model.system", system),
            "max_tokens": integer("model.max_tokens", max_tokens, 1),
            "temperature": number("model.temperature", temperature, 0, 2),
            "dtype": choice("model.dtype", dtype, ("auto", *DTYPES)),
        }
        self._network: Any = None

    def describe(self) -> Json:
        if not getattr(self._processor, "chat_template", None):
            raise ConfigError(
                f"{self._checkpoint.path} has no chat template. For a speech recogniser use model=transformers."
            )
        return {"kind": "local_chat", **self._checkpoint.describe(), **self._settings}

    def hears(self) -> bool:
        return self._extractor is not None

    def answer(self, requests: Sequence[Request], device: str) -> list[str]:
        if self._network is None:
            dtype = self._settings["dtype"]
            kind = next(iter(self._checkpoint.load("AutoConfig").architectures or ()), "AutoModelForCausalLM")
            self._network = self._checkpoint.network(
                kind, device, "float32" if (dtype, device) == ("auto", "cpu") else dtype
            )
        return [self._reply(request) for request in requests]

    def release(self) -> None:
        self._network = None

    @functools.cached_property
    def _processor(self) -> Any:
        return self._checkpoint.load("AutoProcessor")

    @property
    def _extractor(self) -> Any:
        return getattr(self._processor, "feature_extractor", None) or getattr(self._processor, "audio_processor", None)

    def _reply(self, request: Request) -> str:
        network, temperature = self._network, self._settings["temperature"]
        clips = [resample(clip, request.sample_rate, self._extractor.sampling_rate) for clip in request.clips]
        sampling = {"do_sample": True, "temperature": temperature} if temperature else {"do_sample": False}
        with inference(request.seed, network.device):
            inputs = self._processor.apply_chat_template(
                self._messages(request.prompt, clips),
                add_generation_prompt=True,
                tokenize=True,
                return_dict=True,
                return_tensors="pt",
            )
            if clips:
                self._check_heard(inputs, clips)
            inputs = {
                name: value.to(network.device, network.dtype if value.is_floating_point() else None)
                for name, value in inputs.items()
            }
            tokens = network.generate(**inputs, max_new_tokens=self._settings["max_tokens"], num_beams=1, **sampling)
        reply = tokens[0] if network.config.is_encoder_decoder else tokens[0, inputs["input_ids"].shape[1] :]
        return str(self._processor.decode(reply, skip_special_tokens=True)).strip()

    def _messages(self, prompt: str, clips: Sequence[Audio]) -> list[Json]:
        def content(text: str, audio: Sequence[Audio] = ()) -> Any:
            parts = [*({"type": "audio", "audio": clip} for clip in audio), {"type": "text", "text": text}]
            return parts if hasattr(self._processor, "tokenizer") else text

        system = [{"role": "system", "content": content(self._settings["system"])}] if self._settings["system"] else []
        return [*system, {"role": "user", "content": content(prompt, clips)}]

    def _check_heard(self, inputs: Any, clips: Sequence[Audio]) -> None:
        """Processors drop audio that their template does not know, and cut what is too long, without a word."""
        features = [value for value in inputs.values() if value.is_floating_point()]
        if not features:
            raise ConfigError(f"The chat template of {self._checkpoint.path} drops the audio. Use model=python for it.")
        window = getattr(self._extractor, "n_samples", None)
        if window and max(map(len, clips)) > window:
            frames = features[0].numel() // self._extractor.feature_size
            if frames <= len(clips) * window // self._extractor.hop_length:
                raise ValueError(f"the model would hear only the first {window / self._extractor.sampling_rate:g} s")
