"""Side calls to a model: titles, images, speech, verdicts. Most log a failure and no success."""

from typing import ClassVar

from hermes_otel.hermes.lines.forms import line
from hermes_otel.model.events import LogEvent

# Hermes' names for the tasks, which are also their keys under `auxiliary` in config.yaml.
TITLE, VISION, COMPRESSION = "title_generation", "vision", "compression"
REVIEW, APPROVAL, JUDGE = "background_review", "approval", "goal_judge"
SPEECH = "stt"  # has a section of its own


class AuxiliaryFailed(LogEvent):
    task: ClassVar[str]
    error: str = ""


class AuxiliaryDone(LogEvent):
    task: ClassVar[str]


@line(r"(?:Title generation failed|Auto-title failed \([^)]*\)): ?(?P<error>.*)")
class TitleFailed(AuxiliaryFailed):
    task = TITLE


@line(
    r"Error analyzing (?:image|video): ?(?P<error>.*)",
    r"Vision auto-analysis error: ?(?P<error>.*)",
    r"Background task vision enrichment failed: ?(?P<error>.*)",
    r"browser_vision failed: ?(?P<error>.*)",
    r"computer_use: auxiliary\.vision pre-analysis failed (?P<error>.*)",
)
class VisionFailed(AuxiliaryFailed):
    task = VISION


@line(r"(?:Image|Video) analysis completed")
class VisionDone(AuxiliaryDone):
    task = VISION


@line(
    r"(?:\w+ (?:STT )?transcription failed(?: for [^\n]*?)?|Transcription (?:error|module unavailable)): ?(?P<error>.*)"
)
class SpeechFailed(AuxiliaryFailed):
    task = SPEECH


@line(r"Transcribed [^\n]*? via ")
class SpeechDone(AuxiliaryDone):
    task = SPEECH


@line(
    r"No auxiliary LLM provider for compression",
)
class SummaryUnavailable(AuxiliaryFailed):
    task = COMPRESSION


@line(r"Auxiliary auto-detect: (?P<error>no provider available.*)")
class AutoProviderMissing(AuxiliaryFailed):
    task = "auto"  # any whose provider is left at that


@line(r"Smart approvals: (?P<error>(?:LLM call failed|guardian returned an empty answer).*)")
class ApprovalCheckFailed(AuxiliaryFailed):
    task = APPROVAL


@line(
    r"goal judge(?:: API call failed|: auxiliary client unavailable| check failed| unreachable)(?P<error>.*)"
)
class JudgeFailed(AuxiliaryFailed):
    task = JUDGE


@line(r"goal judge: verdict=")
class JudgeDone(AuxiliaryDone):
    task = JUDGE


@line(r"Background review skipped: (?P<error>provider .*)")
class ReviewImpossible(AuxiliaryFailed):
    task = REVIEW


@line(r"(?:specify|decompose): API call failed for \S+ (?P<error>.*)")
class PlanningFailed(AuxiliaryFailed):
    task = "kanban_decomposer"


@line(
    r"MoA(?:: all \d+ reference\(s\)| aggregator model \S+| context aggregation) failed(?P<error>.*)"
)
class MixtureFailed(AuxiliaryFailed):
    task = "moa"


@line(
    r"web_extract LLM summarization failed (?P<error>.*)",
    r"No auxiliary model available for web content",
)
class PageSummaryFailed(AuxiliaryFailed):
    task = "web_extract"


@line(
    r"Session summarization (?P<error>(?:failed|timed out) after.*)",
    r"No auxiliary model available for session summarization",
)
class SearchSummaryFailed(AuxiliaryFailed):
    task = "session_search"


@line(
    r"Auxiliary (?P<task>\w{1,40})(?: \(async\))?: (?P<error>[^\n]*?(?:all fallbacks exhausted|is unavailable and no fallback_chain))"
)
class AuxiliaryExhausted(LogEvent):
    """No provider is left for a task of any kind. Its own line may follow."""

    task: str
    error: str
