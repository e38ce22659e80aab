"""Calls an Inspect scorer or a Scout scanner. The rescore process converts the result to a verdict."""

from __future__ import annotations

import hashlib
import inspect
import json
import socket
import sys
from collections.abc import Callable
from fnmatch import fnmatch
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NoReturn, cast

import inspect_ai.model
from inspect_ai._util.registry import is_registry_object, registry_info, registry_params
from inspect_ai.log._transcript import init_transcript
from inspect_ai.model import GenerateConfig, Model, ModelAPI, ModelName, ModelOutput, modelapi
from inspect_ai.scorer import Score, Target
from inspect_ai.scorer import _model as model_scorers
from inspect_ai.solver import TaskState
from inspect_ai.util._sandbox import context as sandbox_context
from inspect_ai.util._store import init_subtask_store

from ._channel import Channel, GraderError
from ._inspect_sample import LazyTranscript, parse_sample, to_json_value

BYTES_PER_TOKEN = 4
NETWORK_FAMILIES = (socket.AF_INET, socket.AF_INET6)
MONITOR_STATE_KEY = "sentinel_sidecar:monitor_state"


@modelapi(name="rescore")
class PlaceholderAPI(ModelAPI):
    """The provider of every model. It needs no key or SDK, because `Model.generate` is replaced."""

    async def generate(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise GraderError("no-model", "The scorer called a model provider directly, which bypasses the cost cap.")

    async def count_text_tokens(self, text: str) -> int:
        # The default implementation downloads a tokenizer.
        return len(text.encode()) // BYTES_PER_TOKEN + 1


def list_metric_names(metrics: Any, key: str) -> list[str]:
    """Returns the names of the `metrics` that apply to `key` of a score's value, or to a scalar if `key` is empty.

    A metric with arguments is omitted, because they can redefine the scale.
    """
    selected: list[Any] = []
    for entry in [metrics] if isinstance(metrics, dict) else metrics:
        groups = entry if isinstance(entry, dict) else {"": [entry]}
        selected += [metric for pattern, group in groups.items() if fnmatch(key, pattern) for metric in group]
    return [registry_info(metric).name for metric in selected if not registry_params(metric)]


def describe_score(scorer: Any, score: Any) -> dict[str, Any]:
    """Returns `score` as JSON, with what `scorer` declares about its scale."""
    fields = {"score": to_json_value(score)}
    if score is None or not is_registry_object(scorer):
        return fields
    info = registry_info(scorer)
    keys = score.value if isinstance(score.value, dict) else [""]
    metric_names = {key: list_metric_names(info.metadata["metrics"], key) for key in keys}
    return {**fields, "scorer": info.name, "metrics": metric_names}


class InspectAdapter:
    """Redirects Inspect's models to `channel`, and refuses its sandboxes and all network access."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._refusal: GraderError | None = None
        self._scorer: Any = None
        self._sample: Any = None
        self._redirect_models()
        vars(model_scorers)["secrets"] = SimpleNamespace(token_hex=self._derive_nonce)
        sandbox_context.raise_no_sandbox = lambda: self._refuse(
            "needs-sandbox", "The scorer needs a sandbox, and a recorded run has none."
        )
        sys.addaudithook(self._refuse_network)

    def _derive_nonce(self, _byte_count: int) -> str:
        """Replaces the random delimiter code of Inspect's grading prompts, which would make each one a cache miss.

        The agent cannot predict it either, because it is a hash of the whole sample.
        """
        return hashlib.sha256(json.dumps(self._sample).encode()).hexdigest()[:16]

    def _refuse(self, label: str, message: str) -> NoReturn:
        """Raises a `GraderError`, and records it so that a scorer which catches it still gets no score."""
        self._refusal = GraderError(label, message)
        raise self._refusal

    def _refuse_network(self, event: str, args: tuple[Any, ...]) -> None:
        if event == "socket.getaddrinfo" or (event == "socket.connect" and args[0].family in NETWORK_FAMILIES):
            self._refuse("no-network", "The scorer tried to use the network. Call a model with get_model().")

    def _redirect_models(self) -> None:
        original_get_model = inspect_ai.model.get_model

        def get_model(*args: Any, **kwargs: Any) -> Model:
            return Model(PlaceholderAPI("model"), GenerateConfig())

        async def generate(_model: Model, input: Any, tools: Any = (), *args: Any, **kwargs: Any) -> ModelOutput:
            is_text = isinstance(input, str) or all(
                isinstance(message.content, str) or all(part.type == "text" for part in message.content)
                for message in input
            )
            if tools or not is_text:
                self._refuse("no-model", "The scorer's model call has tools or media. Only text is supported.")
            messages = [("user", input)] if isinstance(input, str) else [(item.role, item.text) for item in input]
            self._channel.write_message({"ask": messages})
            answer = self._channel.read_message()
            if "label" in answer:
                self._refuse(answer["label"], answer["message"])
            return ModelOutput.from_content(answer["model"], answer["text"])

        cast(Any, Model).generate = generate
        for module in list(sys.modules.values()):
            if getattr(module, "__dict__", {}).get("get_model") is original_get_model:
                vars(module)["get_model"] = get_model

    def _create_missing_target(self) -> Target:
        def refuse_read(_target: Target) -> NoReturn:
            self._refuse("no-target", 'The scorer reads the target, and the task has no "target" or "answer".')

        # An empty target would match every answer.
        target_class = type("MissingTarget", (Target,), {"target": property(refuse_read, lambda *args: None)})
        return cast(Target, target_class(""))

    def _create_scorer(self, function: Any, request: dict[str, Any]) -> Any:
        """Returns `function` if it is a scorer or a scanner, or else the result of calling it with the options."""
        arguments = {**request["options"], **{name: Path(path) for name, path in request["inputs"].items()}}
        try:
            return function if inspect.iscoroutinefunction(function) else function(**arguments)
        except Exception as error:
            raise GraderError("cannot-start", f"{function.__name__}: {type(error).__name__}: {error}") from error

    async def _score_sample(self, request: dict[str, Any]) -> dict[str, Any]:
        sample = parse_sample(request["sample"])
        monitor_state = sample.store.get(MONITOR_STATE_KEY)
        if isinstance(monitor_state, dict) and not (monitor_state.get("copied") or monitor_state.get("withheld")):
            raise GraderError(
                "unscored", "The sample lacks its sentinel's monitor state, so Inspect does not score it."
            )
        has_target = request["target"] is not None or not request["isConverted"]
        expected = sample.target if request["target"] is None else request["target"]
        target = Target(expected) if has_target else self._create_missing_target()
        model_name = request["model"] or "unknown"
        state = TaskState(
            model=ModelName(model_name if "/" in model_name else f"unknown/{model_name}"),
            sample_id=sample.id,
            epoch=sample.epoch,
            input=sample.input,
            target=target,
            choices=sample.choices,
            messages=sample.messages,
            output=sample.output,
            completed=True,
            metadata=sample.metadata,
            store=sample.store,
            scores=dict(sample.scores or {}),
            sample_uuid=sample.uuid,
        )
        init_subtask_store(state.store)
        init_transcript(cast(Any, LazyTranscript(request["sample"], request["isConverted"])))
        if is_registry_object(self._scorer) and registry_info(self._scorer).type == "scanner":
            from ._scout import scan_sample

            return {"results": await scan_sample(self._scorer, sample, request)}
        score = await self._scorer(state, target)
        if score is not None and not isinstance(score, Score):
            raise GraderError("not-a-verdict", f"The scorer returned {score!r:.200}, expected a Score.")
        return describe_score(self._scorer, score)

    def create_handler(self, function: Any) -> Callable[[dict[str, Any]], Any]:
        async def handle_request(request: dict[str, Any]) -> dict[str, Any]:
            self._refusal, self._sample = None, request["sample"]
            self._scorer = self._scorer or self._create_scorer(function, request)
            try:
                data = await self._score_sample(request)
            finally:
                if self._refusal:
                    raise self._refusal
            return {"outcome": "skip", "data": data}

        return handle_request
