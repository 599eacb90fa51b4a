"""`certify all`, cold, warm and on one core. With --before=COMMIT, also that commit's times and witnesses.

Each version runs from a fresh copy. Cold is its first run, before Python has compiled it; nothing else is cached.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parents[2]
SAME = 1e-3  # of the ratio, as for `--baseline`


def timed(label, copy, *options):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    command = [sys.executable, "-m", "certify", "all", "--json", *options, *["-k", "ogd"] * ("--small" in sys.argv)]
    start, used = time.perf_counter(), os.times()
    done = subprocess.run(command, cwd=copy, env=environment, capture_output=True, text=True)
    cpu = sum(os.times()[2:4]) - sum(used[2:4])
    print(f"{label:24}{time.perf_counter() - start:8.1f} s wall{cpu:8.1f} s CPU   status {done.returncode}", flush=True)
    return {result["name"]: result for result in json.loads(done.stdout)["results"]}


def compare(old, new):
    counts = Counter()
    for name in sorted(old.keys() & new.keys()):
        before, now = old[name], new[name]
        relation = (now.get("program") or {}).get("relation")
        if before["verdict"] != now["verdict"]:
            print(f"  {name}: {before['verdict']} -> {now['verdict']}")
            counts["other verdict"] += 1
        elif now["verdict"] != "refuted" and before["ratio"] and now["ratio"] and relation != "==":
            gain = (now["ratio"] - before["ratio"]) / abs(before["ratio"]) * (-1 if relation == ">=" else 1)
            counts["stronger" if gain > SAME else "weaker" if gain < -SAME else "same"] += 1
            if abs(gain) > SAME:
                print(f"  {name:44}{before['ratio']:9.4f} ->{now['ratio']:9.4f}{gain:+8.1%}")
    print(dict(counts))


def main():
    commit = next((argument.partition("=")[2] for argument in sys.argv if argument.startswith("--before=")), None)
    with tempfile.TemporaryDirectory() as folder:
        now, before = Path(folder, "now"), Path(folder, "before")
        for source, name in (("certify", "certify"), ("algorithms", "certify_algorithms")):
            shutil.copytree(ROOT / source, now / name, ignore=shutil.ignore_patterns("__pycache__"))
            if commit:
                archive = Path(folder, "part.zip")
                subprocess.run(["git", "archive", "-o", archive, f"{commit}:{source}"], cwd=ROOT, check=True)
                shutil.unpack_archive(archive, before / name)
        results = {}
        for state in ("cold", "warm"):
            for copy in (before, now) if commit else (now,):
                results[copy] = timed(f"{copy.name}, {state}", copy)
        alone = timed("now, warm, --jobs 1", now, "--jobs", "1")
    print("The same results on one core:", alone == results[now])
    if commit:
        compare(results[before], results[now])


if __name__ == "__main__":
    main()
