/** The persisted event types that hold no call and no message, by the prefix before the dot. */
const NAMES_BY_PREFIX = {
  session:
    "start resume info warning shutdown journal_link remote_steerable_changed schedule_created schedule_cancelled " +
    "schedule_rearmed autopilot_objective_changed model_change model_deselected mode_changed mode_notice_delivered " +
    "session_limits_changed permissions_changed plan_changed handoff truncation usage_checkpoint context_changed " +
    "context_cleared compaction_start compaction_complete task_complete completion_receipt fusion_route_failed " +
    "fusion_resolved fusion_completed permission_recovery binary_asset auto_mode_resolved workspace_file_changed " +
    "canvas.recorded canvas.removed usage_record tool_baseline",
  // These trace requests to a model. A call that is executed also has a `tool.execution_start` event.
  model:
    "turn_started turn_ended turn_failed model_call_started model_call_success model_call_failure message response " +
    "messages_snapshot captured_assignment_context",
  assistant: "turn_start turn_end reasoning fusion_phase_completed fusion_phase_failed",
  subagent: "started configured completed failed selected deselected",
  permission:
    "requested completed carriedForward messageAuthorization messageAuthorizationRead messageAuthorizationDegraded " +
    "assentDetected contextualAuthorization",
  hook: "start end",
  skill: "invoked invoked_ref context_delivered context_delivered_ref",
  instruction: "update update_delivery",
  tool_search: "activated",
  external_tool: "requested completed",
  human_response: "recorded",
  mcp: "oauth_recovery_completed",
};

export const IRRELEVANT_EVENT_TYPES = new Set<unknown>(
  Object.entries(NAMES_BY_PREFIX).flatMap(([prefix, names]) => names.split(" ").map((name) => `${prefix}.${name}`)),
);
