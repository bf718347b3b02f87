"""Runs a turn in a process of its own: `python -m drivers DRIVER`, with the turn on stdin."""

import dataclasses
import json
import sys

from rig import Turn

from . import run

print(json.dumps(dataclasses.asdict(run(sys.argv[1], Turn(**json.load(sys.stdin))))))
