from .acoustics.field.field import Field
from .acoustics.measured import Measured
from .acoustics.room.room import Room
from .acoustics.space import Space
from .acoustics.statistical import StatisticalRoom
from .channels.effect import Effect
from .conditions.condition import Condition
from .conditions.grid import grid
from .config.load_pipeline import load_pipeline
from .core.clip import Clip, Span, Step
from .core.keys import Key
from .core.metric import Metric
from .core.mix_batch import mix_batch
from .core.pipeline import Pipeline
from .core.policies import Maybe, OneOf
from .core.registry import register
from .core.settings import draw, setting
from .core.stage import Baseline, Stage, StoredClip
from .core.words import Words
from .corpus.generate import generate
from .corpus.replay import replay
from .corpus.store.folder import Corpus
from .corpus.verify import verify
from .corpus.wrap import collate, wrap
from .datasets.entity_prompts import prompts
from .datasets.layouts.layout import Layout
from .datasets.load import load
from .enhancers.enhancer import Enhancer
from .errors import ConfigError, ItemError, RsasimError
from .exports.base import Export
from .exports.export import export
from .matching.match import Match, match
from .models.cascade import Cascade
from .models.events import Event
from .models.local_chat import LocalChat
from .models.model import CutOff, Model, Output, Request
from .models.recognizer import Recognizer
from .models.served import OpenAIChat, OpenAITranscription
from .models.streaming.base import StreamingModel
from .models.streaming.detectors import SileroVad, WebRtcVad
from .models.streaming.realtime import OpenAIRealtime
from .models.streaming.recognizers import BehindVad
from .models.whisper import Whisper
from .protocols.benchmark_probes.disagreement import ReferenceDisagreement
from .protocols.benchmark_probes.likelihood import EditLikelihood, RecoveryLikelihood
from .protocols.benchmark_probes.recovery import Recovery
from .protocols.benchmark_probes.spelling import SpellingSwitch
from .protocols.benchmark_probes.windows import EditWindow
from .protocols.dynamic_superb.tasks import DynamicSuperb
from .protocols.speech_instruct.instructions import Instructions
from .protocols.speech_instruct.open_instructions import Adjustment, OpenInstructions
from .runs.gate import gate
from .runs.merge import merge
from .runs.preview import preview
from .runs.run import Run
from .runs.score import score
from .runs.sweep import sweep
from .runs.threshold import threshold
from .searching.search import search
from .sounds.sound import Sound
from .sounds.synth.canvas import Canvas
from .stages.channel import Channel
from .stages.enhance import Enhance
from .stages.microphone import Microphone
from .stages.scene.mix import Mix
from .stages.scene.scene import Scene
from .stages.speech.accent import Accent
from .stages.speech.cue import Cue
from .stages.speech.disfluency import Disfluency
from .stages.speech.lombard import Lombard
from .stages.speech.prosody import Prosody
from .stages.speech.silence import Silence
from .stages.speech.voice import Voice
from .stages.timeline.playback import Playback
from .stages.timeline.session import Session
from .stages.timeline.timing import Timing
from .tasks.arithmetic import Math
from .tasks.classification import Classification
from .tasks.entities import Entities
from .tasks.judged import Judged
from .tasks.task import Task
from .tasks.timed.endpointing import Endpointing
from .tasks.timed.streaming import Streaming
from .tasks.timed.vad import VoiceActivity
from .tasks.transcription import Transcription

__version__: str
__all__ = [
    "Accent",
    "Adjustment",
    "Baseline",
    "BehindVad",
    "Canvas",
    "Cascade",
    "Channel",
    "Classification",
    "Clip",
    "Condition",
    "ConfigError",
    "Corpus",
    "Cue",
    "CutOff",
    "Disfluency",
    "DynamicSuperb",
    "EditLikelihood",
    "EditWindow",
    "Effect",
    "Endpointing",
    "Enhance",
    "Enhancer",
    "Entities",
    "Event",
    "Export",
    "Field",
    "Instructions",
    "ItemError",
    "Judged",
    "Key",
    "Layout",
    "LocalChat",
    "Lombard",
    "Match",
    "Math",
    "Maybe",
    "Measured",
    "Metric",
    "Microphone",
    "Mix",
    "Model",
    "OneOf",
    "OpenAIChat",
    "OpenAIRealtime",
    "OpenAITranscription",
    "OpenInstructions",
    "Output",
    "Pipeline",
    "Playback",
    "Prosody",
    "Recognizer",
    "Recovery",
    "RecoveryLikelihood",
    "ReferenceDisagreement",
    "Request",
    "Room",
    "RsasimError",
    "Run",
    "Scene",
    "Session",
    "Silence",
    "SileroVad",
    "Sound",
    "Space",
    "Span",
    "SpellingSwitch",
    "Stage",
    "StatisticalRoom",
    "Step",
    "StoredClip",
    "Streaming",
    "StreamingModel",
    "Task",
    "Timing",
    "Transcription",
    "Voice",
    "VoiceActivity",
    "WebRtcVad",
    "Whisper",
    "Words",
    "collate",
    "draw",
    "export",
    "gate",
    "generate",
    "grid",
    "load",
    "load_pipeline",
    "match",
    "merge",
    "mix_batch",
    "preview",
    "prompts",
    "register",
    "replay",
    "score",
    "search",
    "setting",
    "sweep",
    "threshold",
    "verify",
    "wrap",
]
