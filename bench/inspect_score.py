"""Times rescore against `inspect score` on one synthetic log, each as a whole process, and compares their scores."""

import argparse
import json
import os
import resource
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile

from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.log import read_eval_log_sample_summaries
from inspect_ai.model import ModelOutput, ModelUsage, get_model

ROOT = Path(__file__).resolve().parent.parent
RESCORE_COMMAND = ["node", str(ROOT / "dist/cli.js")]
RESCORE_STEPS = {
    "import": ["import", "log.eval"],
    "the same scorer": ["--grader", "scorer.py"],
    "nothing changed": ["--grader", "scorer.py"],
    "a TypeScript grader": ["--grader", "grader.ts"],
}
PYTHON_SCORER = """from inspect_ai.scorer import Score, accuracy, scorer

@scorer(metrics=[accuracy()])
def has_target():
    async def score(state, target):
        return Score(value="C" if target.text in state.output.completion else "I")
    return score
"""
TYPESCRIPT_GRADER = """export default {
  name: "typescript",
  grade: (run) => ({ outcome: run.final_message.text.includes(run.extra.target) ? "pass" : "fail" }),
};
"""


class Timing(NamedTuple):
    wall_seconds: float
    cpu_seconds: float


def write_log(path: str, sample_count: int) -> None:
    """Evaluates one sample with a mock model, and writes `sample_count` copies of it with varying targets."""
    output = ModelOutput.from_content("mockllm/model", "The answer is 1.")
    output.usage = ModelUsage(input_tokens=5, output_tokens=5, total_tokens=10)
    model = get_model("mockllm/model", custom_outputs=[output])
    [log] = eval(Task(dataset=[Sample(input="What is the answer?")]), model=model, display="none")
    with ZipFile(log.location) as source, ZipFile(path, "w", ZIP_DEFLATED) as target:
        names = ("header.json", "samples/1_epoch_1.json", "summaries.json")
        header, sample, [summary] = (json.loads(source.read(name)) for name in names)
        sample_ids = list(range(1, sample_count + 1))
        header["eval"]["model_args"] = {}
        header["eval"]["dataset"].update(samples=sample_count, sample_ids=sample_ids)
        overrides = [{"id": number, "uuid": f"sample-{number}", "target": str(number % 3)} for number in sample_ids]
        for fields in overrides:
            target.writestr(f"samples/{fields['id']}_epoch_1.json", json.dumps(sample | fields))
        target.writestr("summaries.json", json.dumps([summary | fields for fields in overrides]))
        target.writestr("header.json", json.dumps(header))


def measure_command(*command: str) -> Timing:
    start_time, start_cpu = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return Timing(time.perf_counter() - start_time, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - start_cpu)


def measure_inspect(is_reused: bool) -> Timing:
    """Scores log.eval into scored.eval. If `is_reused`, returns the timing of the previous invocation instead."""
    timing_path = Path("inspect-timing.json")
    if not is_reused:
        Path("scored.eval").unlink(missing_ok=True)
        command = [str(Path(sys.executable).with_name("inspect")), "score", "log.eval", "--display", "none"]
        flags = ["--scorer", "scorer.py@has_target", "--action", "overwrite", "--output-file", "scored.eval"]
        timing_path.write_text(json.dumps(measure_command(*command, *flags)))
    return Timing(*json.loads(timing_path.read_text()))


def measure_rescore() -> dict[str, Timing]:
    """Imports log.eval into a new archive, and returns the timing of each of `RESCORE_STEPS` by label."""
    shutil.rmtree(".rescore", ignore_errors=True)
    return {label: measure_command(*RESCORE_COMMAND, *arguments) for label, arguments in RESCORE_STEPS.items()}


def print_timing(label: str, timing: Timing, baseline: Timing) -> None:
    columns = [f"{seconds:8.2f} s {total / seconds:6.1f}x" for seconds, total in zip(timing, baseline)]
    print(f"{label:30} wall {columns[0]}    CPU {columns[1]}", flush=True)


def compare_outcomes(sample_count: int) -> None:
    """Exits with status 1 unless both graders give every sample the outcome that Inspect gave it."""
    expected = {
        summary.uuid: "pass" if (summary.scores or {})["has_target"].value == "C" else "fail"
        for summary in read_eval_log_sample_summaries("scored.eval")
    }
    for grader in ("has_target", "typescript"):
        lines = subprocess.check_output([*RESCORE_COMMAND, "export", "--grader", grader]).splitlines()
        match_count = sum(expected[record["id"]] == record["outcome"] for record in map(json.loads, lines))
        print(f"{grader}: {match_count} of {sample_count} outcomes equal Inspect's")
        if match_count != sample_count:
            sys.exit(1)


def run_benchmark() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=10_000, help="the number of samples in the log")
    parser.add_argument("--repeats", type=int, default=3, help="rescore's timings are the median of this many")
    parser.add_argument("--reuse-inspect", action="store_true", help="use the last result of `inspect score`")
    parser.add_argument("--directory", type=Path, default=ROOT / ".cache/inspect-score", help="where logs are kept")
    options = parser.parse_args()
    directory = options.directory / str(options.samples)
    directory.mkdir(parents=True, exist_ok=True)
    os.chdir(directory)
    os.environ["VIRTUAL_ENV"] = sys.prefix
    Path("scorer.py").write_text(PYTHON_SCORER)
    Path("grader.ts").write_text(TYPESCRIPT_GRADER)
    if not Path("log.eval").exists():
        write_log("partial.eval", options.samples)
        os.rename("partial.eval", "log.eval")
    baseline = measure_inspect(options.reuse_inspect)
    print_timing("inspect score", baseline, baseline)
    repeats = [measure_rescore() for _ in range(options.repeats)]
    for label in RESCORE_STEPS:
        medians = map(statistics.median, zip(*(timings[label] for timings in repeats)))
        print_timing(f"rescore, {label}", Timing(*medians), baseline)
    compare_outcomes(options.samples)


if __name__ == "__main__":
    run_benchmark()
