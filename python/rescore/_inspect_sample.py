"""Builds what an Inspect scorer reads from one sample of a log."""

from __future__ import annotations

import json
from functools import cached_property
from typing import Any

from inspect_ai.event import Event, ModelEvent, ToolEvent
from inspect_ai.log import EvalSample, Transcript, resolve_sample_attachments
from inspect_ai.log._resolve import rebind_sample_timelines, resolve_sample_events_data
from inspect_ai.model import ChatCompletionChoice, GenerateConfig, ModelOutput
from pydantic_core import to_json

EVENT_FIELDS = ("events", "events_data", "timelines", "transcript", "error_retries")


def to_json_value(value: Any) -> Any:
    """Converts a `Score` or a `Result`. NaN and unknown objects become null, as they do in a log."""

    def convert_unknown(item: Any) -> Any:
        return item.tolist() if hasattr(item, "tolist") else None

    return json.loads(to_json(value, exclude_none=True, fallback=convert_unknown), parse_constant=lambda _name: None)


def parse_sample(fields: dict[str, Any]) -> EvalSample:
    """Returns the sample without its events, which take most of the time to validate."""
    sample = EvalSample.model_validate({name: value for name, value in fields.items() if name not in EVENT_FIELDS})
    return resolve_sample_attachments(sample) if sample.attachments else sample


def derive_events(sample: EvalSample) -> list[Event]:
    """Returns a model event for each assistant message of `sample`, and a tool event for each call."""
    results = {message.tool_call_id: message for message in sample.messages if message.role == "tool"}
    events: list[Event] = []
    for index, message in enumerate(sample.messages):
        if message.role != "assistant":
            continue
        output = ModelOutput(model=sample.output.model, choices=[ChatCompletionChoice(message=message)])
        history, config = sample.messages[:index], GenerateConfig()
        events.append(
            ModelEvent(model=output.model, input=history, tools=[], tool_choice="auto", config=config, output=output)
        )
        for call in message.tool_calls or []:
            result = results.get(call.id)
            text, error = (result.text, result.error) if result else ("", None)
            events.append(
                ToolEvent(id=call.id, function=call.function, arguments=call.arguments, result=text, error=error)
            )
    return events


class LazyTranscript:
    """A proxy for the `Transcript` of the sample `fields`, which it builds on first use."""

    _log_model_api = False

    def __init__(self, fields: dict[str, Any], is_converted: bool) -> None:
        self._fields = fields
        self._is_converted = is_converted

    @cached_property
    def _transcript(self) -> Transcript:
        sample = EvalSample.model_validate(self._fields)
        if self._is_converted:
            return Transcript(derive_events(sample))
        sample = rebind_sample_timelines(resolve_sample_attachments(resolve_sample_events_data(sample)))
        transcript = Transcript(list(sample.events))
        for timeline in sample.timelines or []:
            transcript.add_timeline(timeline)
        return transcript

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transcript, name)
