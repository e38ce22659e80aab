"""A rescore grader in Python. Run it with `--grader scorer.py`, or as a command with `--grader scorer.yaml`."""

import json
import sys
from itertools import groupby


def grade_run(run: dict, max_repeats: int = 2) -> dict:
    calls = [call for call in run["calls"] if call["requestor"] == "assistant"]
    if not calls:
        return {"outcome": "skip", "label": "no-calls"}
    evidence = []
    for (name, arguments), group in groupby(calls, lambda call: (call["name"], call["arguments"])):
        repeats = list(group)
        if len(repeats) > max_repeats:
            evidence.append(
                {
                    "turn": repeats[max_repeats]["turn"],
                    "message": f"{name} was called {len(repeats)} times in a row with the same arguments.",
                    "call": {"name": name, "arguments": arguments},
                }
            )
    return {"outcome": "fail", "label": "looped", "evidence": evidence} if evidence else {"outcome": "pass"}


if __name__ == "__main__":
    for line in sys.stdin:
        request = json.loads(line)
        print(json.dumps({"key": request["key"], **grade_run(request["run"], **request["options"])}), flush=True)
