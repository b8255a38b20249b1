"""Run all benchmarks that depend on the library size, and print one table: python -m benchmarks [SONGS ...]"""

import subprocess
import sys

AREAS = {
    "engine": "Engine, from Python",
    "journeys": "Journeys, from Python",
    "daemon": "Daemon, over MQTT, with ten years of history: settled / with swarm and analysis busy",
    "library": "Library, fully analysed",
    "speech": "Speech",
    "panel": "Panel, from the input to the page",
    "rollers": "Rollers",
}

for index, (area, heading) in enumerate(AREAS.items()):
    command = [sys.executable, "-m", f"benchmarks.{area}", *sys.argv[1:]]
    lines = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.splitlines()
    header, separator, *rows = (line for line in lines if line.startswith("|"))
    print(*[header, separator] * (index == 0), f"| **{heading}** |" + " |" * (header.count("|") - 2), *rows, sep="\n")
