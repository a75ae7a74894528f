"""The list of rules."""

from hermes_otel.detect.rule import Rule
from hermes_otel.detect.rules.conversation.argument_markup import ArgumentMarkup
from hermes_otel.detect.rules.conversation.empty_response import EmptyResponse
from hermes_otel.detect.rules.conversation.false_claim import FalseClaim
from hermes_otel.detect.rules.conversation.fence_bypass import FenceBypass
from hermes_otel.detect.rules.conversation.garbled_text import GarbledText
from hermes_otel.detect.rules.conversation.job_reports_failure import JobReportsFailure
from hermes_otel.detect.rules.conversation.missing_file import MissingFile
from hermes_otel.detect.rules.conversation.narration_only import NarrationOnly
from hermes_otel.detect.rules.conversation.repeated_failure import RepeatedFailure
from hermes_otel.detect.rules.conversation.tool_call_as_text import ToolCallAsText
from hermes_otel.detect.rules.conversation.write_denied import WriteDenied
from hermes_otel.detect.rules.cron.cron_failed import CronFailedRule
from hermes_otel.detect.rules.cron.cron_missed import CronMissed
from hermes_otel.detect.rules.cron.cron_undelivered import CronUndeliveredRule
from hermes_otel.detect.rules.format_changed import FormatChanged
from hermes_otel.detect.rules.gateway.gateway_degraded import GatewayDegraded
from hermes_otel.detect.rules.gateway.gateway_down import GatewayDown
from hermes_otel.detect.rules.gateway.mcp_down import McpDown
from hermes_otel.detect.rules.gateway.platform_down import PlatformDown
from hermes_otel.detect.rules.gateway.reply_undelivered import ReplyUndelivered
from hermes_otel.detect.rules.gateway.reply_unsent import ReplyUnsent
from hermes_otel.detect.rules.home.config_ignored import ConfigIgnored
from hermes_otel.detect.rules.home.disk_full import DiskFull
from hermes_otel.detect.rules.model.auxiliary_failure import AuxiliaryFailure
from hermes_otel.detect.rules.model.cache_collapse import CacheCollapse
from hermes_otel.detect.rules.model.context_lost import ContextLost
from hermes_otel.detect.rules.model.latency_regression import LatencyRegression
from hermes_otel.detect.rules.model.model_fallback import ModelFallback
from hermes_otel.detect.rules.model.provider_failure import ProviderFailure
from hermes_otel.detect.rules.model.token_burn import TokenBurn
from hermes_otel.detect.rules.model.truncated_response import TruncatedResponse
from hermes_otel.detect.rules.source_blind import SourceBlind
from hermes_otel.detect.rules.task.task_failed import TaskFailed
from hermes_otel.detect.rules.task.task_stuck import TaskStuck
from hermes_otel.detect.rules.tool.memory_write_failed import MemoryWriteFailed
from hermes_otel.detect.rules.tool.tool_broken import ToolBroken
from hermes_otel.detect.rules.turn.approval_timeout import ApprovalTimeout
from hermes_otel.detect.rules.turn.iteration_limit import IterationLimit
from hermes_otel.detect.rules.turn.ongoing_loop import OngoingLoop
from hermes_otel.detect.rules.turn.secret_exposed import SecretExposed
from hermes_otel.detect.rules.turn.subagent_failed import SubagentFailedRule
from hermes_otel.detect.rules.turn.transcript_lost import TranscriptLost
from hermes_otel.detect.rules.turn.turn_abandoned import TurnAbandoned
from hermes_otel.detect.rules.turn.turn_stalled import TurnStalled

# They are called in this order. Put a new one anywhere, unless it raises a condition that explains
# the findings of other rules: then it goes before those.
RULES: tuple[type[Rule], ...] = (
    DiskFull,
    FormatChanged,
    SourceBlind,
    GatewayDown,
    GatewayDegraded,
    PlatformDown,
    McpDown,
    ConfigIgnored,
    TranscriptLost,
    TurnStalled,
    TurnAbandoned,
    ProviderFailure,
    TruncatedResponse,
    ModelFallback,
    ContextLost,
    ApprovalTimeout,
    OngoingLoop,
    IterationLimit,
    SubagentFailedRule,
    ReplyUndelivered,
    ReplyUnsent,
    CronMissed,
    CronFailedRule,
    CronUndeliveredRule,
    TaskFailed,
    TaskStuck,
    AuxiliaryFailure,
    ToolBroken,
    MemoryWriteFailed,
    CacheCollapse,
    LatencyRegression,
    TokenBurn,
    SecretExposed,
    WriteDenied,
    FenceBypass,
    ToolCallAsText,
    ArgumentMarkup,
    GarbledText,
    RepeatedFailure,
    EmptyResponse,
    NarrationOnly,
    FalseClaim,
    MissingFile,
    JobReportsFailure,
)
KINDS = {kind.name: kind for rule in RULES for kind in rule.kinds}
