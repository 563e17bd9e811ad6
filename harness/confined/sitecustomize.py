"""Hides from a Fourtell process the libraries that its image lacks. Python runs this file as it starts.

So every test that starts a process also checks that process's dependency group in pyproject.toml.
"""

import json
import os
import sys
from importlib.machinery import PathFinder

# How the commands that each image is for begin. Any other command needs the image `all`, and nothing is hidden.
COMMANDS = {
    "gateway": ["serve gateway"],
    "card": ["serve card"],
    "ponzi": ["serve ponzi", "watch"],
    "sentiment": ["serve sentiment"],
    "sarcasm": ["serve sarcasm"],
    "store": ["store", "triton repository"],
    "adapt": ["adapt"],
    "ingest": ["ingest"],
    "stream": ["stream"],
    "feed": ["feed"],
}


def image_for(arguments):
    for image, commands in COMMANDS.items():
        if any(words == arguments[: len(words)] for words in map(str.split, commands)):
            return image
    return "all"


def _hide(modules):
    class ConfinedFinder(PathFinder):
        @classmethod
        def find_spec(cls, name, path=None, target=None):
            return None if name in modules else super().find_spec(name, path, target)

    sys.meta_path[sys.meta_path.index(PathFinder)] = ConfinedFinder


if __name__ == "sitecustomize":
    _, _, command = " ".join(sys.orig_argv).partition(" -m fourtell_cli ")
    if (image := os.environ.get("IMAGE_IN_USE") or image_for(command.split())) != "all":
        # A process's own children are in the same image.
        os.environ["IMAGE_IN_USE"] = image
        _hide(set(json.loads(os.environ["IMAGES_LACK"])[image]))
