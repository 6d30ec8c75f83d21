"""The playback stage: a device's own voice, from its loudspeaker back into its microphone."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Iterable, Mapping
from typing import Any, TypedDict

import numpy as np

from rsasim.acoustics.frequency_response import Filter
from rsasim.acoustics.statistical import C50_LIMITS_DB, RT60_LIMITS_S, StatisticalPlace, StatisticalRoom, clarity_db
from rsasim.core.clip import ECHO, INTACT, PLAYBACK, Clip
from rsasim.core.edit import faded
from rsasim.core.keys import Key
from rsasim.core.settings import Drawn, Settings, draw, setting, store
from rsasim.core.stage import Stage, StoredClip
from rsasim.core.words import Words
from rsasim.dsp.audio import PCM_SCALE, Audio, peak
from rsasim.dsp.levels import speech_activity
from rsasim.dsp.mixing import CEILING, headroom_gain
from rsasim.errors import ItemError
from rsasim.sounds.plan import SoundPlan
from rsasim.stages.donors import Donors
from rsasim.stages.scene.talkers import Talkers
from rsasim.stages.timeline.speech_times import in_seconds, speech_in

_LEVEL_DBFS = -26.0
_FADE_S = 0.01
# The loudspeaker is a hand's breadth from the microphone, so its direct sound stands well above the room's.
_DIRECT_DB = 10.0
_USUAL_RT60_S = 0.3
# A small loudspeaker has no bass.
_LOUDSPEAKER_DB = (-18.0, -6.0, 0.0, 0.0, 0.0, 0.0, -6.0)
_STRONGEST_DRIVE = 3.0
_SER_TOLERANCE_DB = 0.1


class PlaybackPlan(TypedDict):
    """The voice plays from sample ``start`` up to ``end``, and is heard ``delay`` samples later."""

    voice: SoundPlan
    start: int
    end: int
    delay: int
    distortion: float
    ser_db: float
    room: StatisticalPlace


@dataclasses.dataclass(frozen=True, kw_only=True)
class Playback(Stage[PlaybackPlan]):
    """Let the device speak, so that its own voice echoes from its loudspeaker into its microphone.

    The voice passes through a small loudspeaker that distorts, a delay, and a room that has the scene's reverberation
    time. The signal that was sent to the loudspeaker is the stem ``playback``. Echo cancellers and models can use it as
    their reference. The clip's SNR does not count the echo.

    Attributes:
        ser_db: The signal-to-echo ratio at the microphone, in dB. It compares the active levels of the talker and the
            echo. Below 0 the echo is the louder, as it usually is on a speakerphone.
        delay_ms: The time from sending a sample to the loudspeaker until the microphone gives it back, in ms.
        distortion: How hard the loudspeaker is driven, from 0 for a linear one to 1. No linear filter can cancel what
            this adds.
        start_s: When the device starts to speak, in seconds from the start of the clip.
        duration_s: How long it speaks, in seconds. By default it goes on to the end of the clip.
        rt60_s: The reverberation time of the echo, in seconds. By default it is the scene's, or 0.3 if that has none.
        path: A dataset with the device's voice, in any layout. By default it is the bundled synthetic speech.

    Example:
        >>> import rsasim as rs
        >>> barge_in = rs.Pipeline(timing=rs.Timing(lead_s=3), playback=rs.Playback(ser_db=-5))(rs.load()[0])
        >>> round(barge_in.measured["ser_db"]), barge_in.stems["playback"].shape == barge_in.audio.shape
        (-5, True)
    """

    renderer = "playback/1"
    slot = "playback"
    after = "microphone"
    measures = ("ser_db", "echo_delay_ms")
    renders_quickly = True

    ser_db: Drawn = setting(0.0, limits=(-40, 40), ranged=True, title="Signal-to-echo ratio (dB)", search=(-20, 30))
    delay_ms: Drawn = setting(60.0, limits=(0, 1000), ranged=True, title="Echo delay (ms)", abbreviation="delay")
    distortion: Drawn = setting(0.3, limits=(0, 1), ranged=True, title="Loudspeaker distortion")
    start_s: Drawn = setting(0.0, limits=(0, 14_400), ranged=True, title="Start of the playback (s)")
    duration_s: Drawn | None = setting(None, limits=(0.5, 14_400), ranged=True, title="Length of the playback (s)")
    rt60_s: Drawn | None = setting(None, limits=RT60_LIMITS_S, ranged=True, title="Reverberation time of the echo (s)")
    path: Any = setting(None, asset="playback voice")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.path, Donors):
            store(self, path=Donors.open("playback.path", self.path))

    @classmethod
    def wording(cls, settings: Settings) -> Words:
        return Words("own echo", "with the echo of the device's own voice", {"path": None})

    @classmethod
    def verify_clip(cls, clip: StoredClip) -> Iterable[str]:
        stems = clip.stems
        if ECHO in stems and stems["speech"].any():
            measured_db = _ser_db(stems["speech"], stems[ECHO], clip.row["sample_rate"])
            clip.errors["ser_db"] = abs(measured_db - clip.row["measured"]["ser_db"])
            if clip.errors["ser_db"] > _SER_TOLERANCE_DB:
                yield f"ser_db measures {measured_db:.2f}, and the manifest says {clip.row['measured']['ser_db']}"
        # A microphone that overloads has already changed the sum of the other stems.
        if ECHO in stems and clip.is_last and not clip.row["measured"].get("overload_share"):
            clip.errors["stem_sum"] = peak(stems["speech"] + stems.get("noise", 0) + stems[ECHO] - clip.audio)
            if clip.errors["stem_sum"] > 2 / PCM_SCALE:
                yield "the stems do not sum to the mixture"

    def describe(self) -> dict[str, object]:
        return self.given_settings() | {"path": self.path.describe() if self.path.path else None}

    def plan(self, clip: Clip, key: Key) -> PlaybackPlan:
        rate = clip.sample_rate
        start, delay = (
            round(draw(self.start_s, key / "start") * rate),
            round(draw(self.delay_ms, key / "delay") * rate / 1000),
        )
        length = len(clip.audio) if self.duration_s is None else round(draw(self.duration_s, key / "duration") * rate)
        if start + delay + rate // 4 > len(clip.audio):
            raise ItemError("it ends before the echo would begin; add time with timing.tail_s")
        own_s = clip.measured.get("rt60_s") or _USUAL_RT60_S
        rt60_s = float(np.clip(own_s, *RT60_LIMITS_S)) if self.rt60_s is None else draw(self.rt60_s, key / "rt60")
        c50_db = min(round(clarity_db(rt60_s, _DIRECT_DB), 1), C50_LIMITS_DB[1])
        end = min(start + length, len(clip.audio))
        return {
            "voice": self._voices.plan(clip, self.slot, 1, 0, key / "voice", end - start),
            "start": start,
            "end": end,
            "delay": delay,
            "distortion": draw(self.distortion, key / "distortion"),
            "ser_db": draw(self.ser_db, key / "ser"),
            "room": StatisticalRoom(rt60_s=rt60_s, c50_db=c50_db, colour_db=_LOUDSPEAKER_DB).plan(key / "room", rate),
        }

    def render(self, clip: Clip, plan: PlaybackPlan) -> tuple[Clip, Mapping[str, object]]:
        rate, sent = clip.sample_rate, np.zeros_like(clip.audio)
        voice = sent[plan["start"] : plan["end"]]
        self._voices.play(plan["voice"], voice, 0, rate)
        voice[:] = faded(voice, *[round(_FADE_S * rate)] * 2) * np.float32(10 ** (_LEVEL_DBFS / 20))
        sent *= min(1, CEILING / peak(sent))
        (response,) = StatisticalRoom().responses(plan["room"], [plan["room"]["talker"]], rate)
        echo = Filter(np.pad(response, (plan["delay"], 0)), 0).apply(_loudspeaker(sent, plan["distortion"]))

        stems = {"speech": clip.audio, **clip.stems}
        # With no talker, the echo is as loud as it would be with one.
        talker = stems["speech"] if stems["speech"].any() else stems.get(INTACT, stems["speech"])
        echo *= np.float32(10 ** ((_ser_db(talker, echo, rate) - plan["ser_db"]) / 20))
        audio, stems[ECHO] = clip.audio + echo, echo
        measured: dict[str, object] = {
            "ser_db": round(_ser_db(talker, echo, rate), 2) + 0.0,
            "echo_delay_ms": round(1000 * plan["delay"] / rate, 1),
            "playback_s": in_seconds(speech_in(Clip(clip.id, sent, rate)), rate),
        }
        if (gain := float(headroom_gain(audio, echo))) < 1:
            audio, stems = audio * gain, {name: stem if name == "rir" else stem * gain for name, stem in stems.items()}
            measured["gain_db"] = round(clip.measured.get("gain_db", 0) + 20 * math.log10(gain), 3)
        return dataclasses.replace(clip, audio=audio, stems={**stems, PLAYBACK: sent}), measured

    @property
    def _voices(self) -> Talkers:
        return Talkers(self.path, is_own=self.path.path is None, is_stand_in=self.path.path is None)


def _loudspeaker(sent: Audio, distortion: float) -> Audio:
    """A soft limit that is a little lower on one side, as a cone's travel is. It adds odd and even harmonics."""
    if not distortion:
        return sent
    drive = np.float32(_STRONGEST_DRIVE * distortion / 10 ** (_LEVEL_DBFS / 20) / 4)
    bias = np.float32(0.3 * distortion)
    return np.asarray(np.tanh(drive * sent + bias) - np.tanh(bias))


def _ser_db(speech: Audio, echo: Audio, sample_rate: int) -> float:
    return 10 * math.log10(speech_activity(speech, sample_rate).power / speech_activity(echo, sample_rate).power)
