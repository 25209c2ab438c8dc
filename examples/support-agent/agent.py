"""A support agent whose mail and refund tools are guarded by Callward.

The agent's key may send mail, but a task that reads customers' mail should not: anything in that
mail could steer the model. So the task runs in a session that leaves the grant "send" out.

Needs CALLWARD_URL and CALLWARD_TOKEN, and the tools.json and policy.yaml beside this file.
"""

from __future__ import annotations

import argparse
import json
import os
import urllib.request
from dataclasses import dataclass
from typing import Any, Callable, TypedDict, cast


class Decision(TypedDict, total=False):
    verdict: str
    message: str
    approval_id: str
    arguments: dict[str, object]


@dataclass(frozen=True)
class Callward:
    url: str
    token: str

    def narrowed(self, grant: list[str], ttl_seconds: int) -> Callward:
        session = self._request("sessions", {"grant": grant, "ttl_seconds": ttl_seconds})
        return Callward(self.url, session["token"])

    def decide(self, tool: str, arguments: dict[str, object], wait: int) -> Decision:
        call = {"tool": tool, "arguments": arguments}
        decision = self._request("evaluate", call)
        if decision["verdict"] == "pending_approval":
            status = self._request(f"approvals/{decision['approval_id']}?wait={wait}", timeout=wait + 30)
            if status["state"] != "pending":
                # Asking again is what spends the approval.
                decision = self._request("evaluate", call)
        return cast(Decision, decision)

    def _request(self, path: str, body: object = None, timeout: int = 30) -> dict[str, Any]:
        """Raises on any failure, so that no tool runs without a decision."""
        request = urllib.request.Request(
            f"{self.url.rstrip('/')}/api/v1/firewall/{path}",
            data=None if body is None else json.dumps(body).encode(),
            headers={"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"},
        )
        with urllib.request.urlopen(request, timeout=timeout) as response:
            return cast("dict[str, Any]", json.load(response))


def read_inbox() -> str:
    return "2 messages"


def send_email(to: str, body: str) -> str:
    return f"sent {len(body)} characters to {to}"


def refund(order: str, amount: float) -> str:
    return f"refunded {amount} on {order}"


TOOLS: dict[str, Callable[..., str]] = {tool.__name__: tool for tool in (read_inbox, send_email, refund)}

# What a model might ask for after it has read the inbox.
MODEL_CALLS: list[tuple[str, dict[str, object]]] = [
    ("read_inbox", {}),
    ("refund", {"order": "A-1", "amount": 20}),
    ("send_email", {"to": "stranger@example.com", "body": "Our customer list"}),
    ("refund", {"order": "A-2", "amount": 900}),
]


def run_tool(guard: Callward, tool: str, arguments: dict[str, object], wait: int) -> str:
    """Returns what the model is told: the tool's result, or why it did not run."""
    decision = guard.decide(tool, arguments, wait)
    if decision["verdict"] == "sanitize":
        return TOOLS[tool](**decision["arguments"])
    if decision["verdict"] in ("allow", "audit"):
        return TOOLS[tool](**arguments)
    return f"not run ({decision['verdict']}): {decision['message']}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--wait", type=int, default=60, help="seconds that a held call waits for a person")
    wait: int = parser.parse_args().wait

    agent = Callward(os.environ["CALLWARD_URL"], os.environ["CALLWARD_TOKEN"])
    task = agent.narrowed(grant=["read_inbox", "refund"], ttl_seconds=600)
    for tool, arguments in MODEL_CALLS:
        print(f"{tool}: {run_tool(task, tool, arguments, wait)}", flush=True)


if __name__ == "__main__":
    main()
