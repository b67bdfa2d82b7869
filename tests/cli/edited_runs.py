"""Makes GPU, fleet, timed and failed runs by rewriting the journal of a real CPU run."""

import copy
import json
import shutil
from dataclasses import dataclass

H100 = "NVIDIA H100 80GB HBM3"
A100 = "NVIDIA A100-SXM4-80GB"
REQUEST = {"run_id": "0", "cpus": 1, "memory_mib": 1, "options": [], "deadline_seconds": 0}


@dataclass
class Gpu:
    uuid: str
    model: str = H100
    driver: str = "580.65"


def timed(result, median, spread=0.01, samples=200):
    result["kernel_ms"] = {"median": median, "min": median * (1 - spread), "samples": samples}
    if samples > 1:
        quartiles = {"q1": median * (1 - spread / 2), "q3": median * (1 + spread / 2)}
        result["kernel_ms"].update(quartiles, spread=spread)
    result["cache"] = "cold"
    result["rates"]["gb_per_s"] = round(3000 / median, 1)


def failed(result, reason="mismatch", message="3 of 4000 elements are wrong"):
    result.update(status="failed", reason=reason, message=message)


def only(case, edit):
    """An edit of the results whose case or GPU is `case`."""
    return lambda result: edit(result) if case in (result["case"], result["device"]["uuid"]) else 0


class EditedRuns:
    """Each copy has every case on one H100 at 1 ms, until `nodes` or `edits` say otherwise."""

    def __init__(self, gridrun, job_text):
        self.folder = gridrun.folder
        self.original = gridrun.folder / "original"
        shutil.rmtree(self.original, ignore_errors=True)
        gridrun.run(job_text, "--out", self.original)
        (journal,) = (self.original / "journal").glob("*.jsonl")
        self.lines = [json.loads(line) for line in journal.read_bytes().splitlines()]

    def make(self, name, *edits, nodes=None, day=1):
        """`nodes` maps a fleet's nodes to their GPUs. An edit that clears a result drops it."""
        journals = self.folder / name / "journal"
        journals.mkdir(parents=True)
        shutil.copy(self.original / "jobs.yaml", journals.parent)
        manifest = json.loads((self.original / "journal" / "manifest.json").read_text())
        manifest.update(device="gpu", created=f"2026-03-{day:02}T03:00:00.000Z")
        if nodes:
            manifest.update(device="all", shards=len(nodes), nodes=list(nodes), cluster=REQUEST)
        (journals / "manifest.json").write_text(json.dumps(manifest))
        for shard, (host, gpus) in enumerate((nodes or {"desk": [Gpu("GPU-0")]}).items()):
            if not gpus:
                continue
            place = {"shard": shard, "host": host, **({"node": host} if nodes else {})}
            started = {"shard": shard, "host": host, "started": manifest["created"]}
            lines = [{"attempt": {**self.lines[0]["attempt"], **started}}]
            for slot, gpu in enumerate(gpus):
                device = {"kind": "gpu", "name": gpu.model, "uuid": gpu.uuid, "index": slot}
                worker = {"device": device, "slot": slot, "slots": len(gpus), "driver": gpu.driver}
                lines.append({"device": worker})
                lines += self._results({**place, "slot": slot, "device": device}, edits)
            ended = f"2026-03-{day:02}T03:02:00.000Z"
            lines.append({"end": {**self.lines[-1]["end"], "time": ended}})
            text = "".join(json.dumps(line) + "\n" for line in lines)
            (journals / f"{shard}.jsonl").write_text(text)
        return name

    def damage(self, name, uuid, shard=0):
        """Adds what NVML showed around a shard's work: two new uncorrected errors on one GPU."""

        def state(errors):
            gpu = {"index": 0, "uuid": uuid, "name": "", "lost": False, "ecc_uncorrected": errors}
            return {"driver": "answered", "problem": "", "gpus": [gpu]}

        journal = self.folder / name / "journal" / f"{shard}.jsonl"
        *lines, end = journal.read_text().splitlines(keepends=True)
        event = {"event": {"watch": {"before": state(0), "after": state(2)}}}
        journal.write_text("".join([*lines, json.dumps(event) + "\n", end]))
        return name

    def _results(self, place, edits):
        for line in self.lines:
            if "case" not in line:
                continue
            result = copy.deepcopy({**line, **place})
            timed(result, 1.0)
            for edit in edits:
                if result:
                    edit(result)
            if result:
                yield result
