"""Time workloads beside their peers, and print the ratios and peak memory."""

import argparse
import json
from pathlib import Path

from benchmarks.measure import measure
from benchmarks.workloads import all_workloads


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("keys", nargs="*", help="run the workloads whose keys start like these")
    parser.add_argument("--list", action="store_true", help="list the workloads and stop")
    parser.add_argument("--no-peers", action="store_true", help="time tabsight alone")
    parser.add_argument("--json", type=Path, help="also write the figures to this file")
    arguments = parser.parse_args()
    prefixes = tuple(arguments.keys or [""])
    chosen = [work for key, work in all_workloads().items() if key.startswith(prefixes)]
    if not chosen:
        parser.error("no workload matches; --list shows them")

    records = []
    for work in chosen:
        if arguments.list:
            print(f"{work.key:32}{work.title} (against {work.peer.name})")
            continue
        ours, theirs = measure(work, with_peer=not arguments.no_peers)
        line = f"{work.key:32}{ours.seconds:9.4f} s {ours.peak_bytes / 1e9:5.2f} GB"
        record = {"key": work.key, "title": work.title, **ours._asdict()}
        if theirs is not None:
            seconds = theirs.seconds * work.peer.scale
            ratio = seconds / ours.seconds
            line += (
                f" | {seconds:8.3f} s {theirs.peak_bytes / 1e9:5.2f} GB | {ratio:7.2f}× "
                f"{work.peer.name} (floor {work.floor:.3g}, goal {work.goal or work.floor:.3g})"
            )
            record |= {"peer": work.peer.name, "peer_seconds": seconds, "ratio": ratio}
            record |= {"floor": work.floor, "goal": work.goal}
        print(line, flush=True)
        records.append(record)
    if arguments.json:
        arguments.json.write_text(json.dumps(records, indent=1))


if __name__ == "__main__":
    main()
