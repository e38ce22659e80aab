"""Calls an Inspect Scout scanner on one sample."""

from __future__ import annotations

from typing import Any

from inspect_ai.event import timeline_build
from inspect_ai.log import EvalSample, transcript
from inspect_scout import Transcript
from inspect_scout._scanner.scanner import config_for_scanner
from inspect_scout._transcript.util import filter_transcript

from ._channel import GraderError
from ._inspect_sample import to_json_value

DERIVED_EVENT_TYPES = {"model", "tool"}
RESULT_FIELDS = ("value", "answer", "explanation", "label", "metadata")


async def scan_sample(scanner: Any, sample: EvalSample, request: dict[str, Any]) -> list[Any]:
    """Returns the results of `scanner` for each item that its loader yields, as JSON values.

    The `messages` of a result are the indexes of those that it references, or else of the one that was scanned.
    """
    config = config_for_scanner(scanner)
    content = config.content
    if request["isConverted"] and isinstance(content.events, list) and DERIVED_EVENT_TYPES.isdisjoint(content.events):
        raise GraderError("no-events", f"The scanner reads {content.events} events, which only Inspect logs have.")
    events = list(transcript().events) if content.events or content.timeline else []
    timelines = (list(transcript().timelines) or [timeline_build(events)]) if content.timeline else []
    source = Transcript(
        transcript_id=sample.uuid or request["key"],
        source_type="eval_log",
        task_set=request["suite"],
        task_id=str(sample.id),
        task_repeat=sample.epoch,
        model=request["model"],
        success=request["success"],
        score=next((to_json_value(score.value) for score in (sample.scores or {}).values()), None),
        date=sample.started_at,
        error=sample.error and sample.error.message,
        limit=sample.limit and sample.limit.type,
        message_count=len(sample.messages),
        total_time=sample.total_time,
        total_tokens=sum(usage.total_tokens for usage in sample.model_usage.values()) if sample.model_usage else None,
        metadata={"id": sample.id, "epoch": sample.epoch, "target": sample.target, "sample_metadata": sample.metadata},
        messages=sample.messages,
        events=events,
        timelines=timelines,
    )
    message_indexes = {message.id: index for index, message in enumerate(sample.messages) if message.id}
    results = []
    async for item in config.loader(filter_transcript(source, content)):
        output = await scanner(item)
        for result in output if isinstance(output, list) else [output]:
            fields = to_json_value(result)
            for member in fields["value"] if result.type == "resultset" else [fields]:
                ids = [reference["id"] for reference in member.get("references", [])] or [getattr(item, "id", None)]
                indexes = [message_indexes[message_id] for message_id in ids if message_id in message_indexes]
                results.append(
                    {**{name: member[name] for name in RESULT_FIELDS if name in member}, "messages": indexes}
                )
    return results
